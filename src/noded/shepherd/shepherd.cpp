#include "noded/shepherd/shepherd.h"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <climits>
#include <csignal>
#include <functional>
#include <optional>

#include "common/base/types.h"
#include "noded/shepherd/children.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/daemon_channel.h"

namespace sluice::node {
namespace {

using Clock = std::chrono::steady_clock;
using Span = Clock::duration;
using std::chrono::microseconds;
using std::chrono::milliseconds;

constexpr Span kForever = std::chrono::years{100};
// An end is news of its own only if cleaning up takes longer than this.
constexpr Span kSlowCleanUp = milliseconds{50};
// A file system that hangs must not hold up the end of a job.
constexpr Span kNoticePatience = milliseconds{2000};
constexpr size_t kMaxLoginOutput = size_t{4} << 20;

Span OrForever(uint32_t seconds) { return seconds == 0 ? kForever : Duration{seconds}; }

int64_t Microseconds(timeval time) { return time.tv_sec * 1'000'000 + time.tv_usec; }

void AddUsage(const rusage& usage, Progress& total) {
  constexpr int64_t kBlock = 512;
  total.set_user_cpu_microseconds(total.user_cpu_microseconds() + Microseconds(usage.ru_utime));
  total.set_system_cpu_microseconds(total.system_cpu_microseconds() + Microseconds(usage.ru_stime));
  total.set_max_rss_bytes(std::max<int64_t>(total.max_rss_bytes(), usage.ru_maxrss * 1024));
  total.set_read_bytes(total.read_bytes() + usage.ru_inblock * kBlock);
  total.set_written_bytes(total.written_bytes() + usage.ru_oublock * kBlock);
  total.set_major_faults(total.major_faults() + usage.ru_majflt);
}

Fd ChildSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

// The attempt's life reads top to bottom from Run. Whenever it waits, it does so in Await, which
// reaps children and takes commands meanwhile.
class Shepherd {
 public:
  Shepherd(const std::string& folder, Plan plan, Fd listener)
      : folder_(folder),
        plan_(std::move(plan)),
        container_(plan_.cgroup()),
        daemon_(std::move(listener)),
        released_(!plan_.await_release()) {}

  void Run(const std::optional<Progress>& earlier) {
    if (earlier) {
      progress_ = *earlier;
      if (progress_.phase() == Progress::CLEAN) return;
      if (progress_.phase() != Progress::ENDED) {
        Fail(Progress::LOST, "the job's shepherd died, or the node restarted");
      }
    } else if (Prepare()) {
      plan_.has_batch() ? RunScript() : void(Await([&] { return ending_.has_value(); }));
    }
    EmptyContainer();
    RunEpilog();
    announce_at_.reset();
    const bool saved = Save(Progress::CLEAN);
    daemon_.Publish(progress_);
    // With a full disk, this process is the only place where the outcome is kept.
    Await([&] { return saved || daemon_.delivered(); });
  }

 private:
  // Whether the job may go on.
  bool Prepare() {
    if (!Require(AppendProgress(folder_, progress_), Progress::LAUNCH)) return false;
    TakeCommands();
    if (ending_ || !Require(RunHook(plan_.prolog(), {"SLURM_SCRIPT_CONTEXT=prolog_slurmd"}),
                            Progress::PROLOG)) {
      return false;
    }
    if (plan_.await_release()) {
      Save(Progress::READY);
      daemon_.Publish(progress_);
    }
    // Only now, so that a service that the prolog started is not taken for part of the job.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return true;
  }

  bool MayStart() {
    TakeCommands();
    Await([&] { return ending_ || (released_ && !suspended_); });
    return !ending_;
  }

  void RunScript() {
    if (!Require(container_.Create(), Progress::LAUNCH) ||
        !Require(WriteScript(), Progress::LAUNCH))
      return;
    if (plan_.batch().has_login_timeout_seconds() &&
        !(MayStart() && Require(LoadLoginVariables(), Progress::JOB_FILES))) {
      return;
    }
    if (!MayStart() || !Require(StartScript(), Progress::LAUNCH)) return;
    const auto ended = [&] { return script_ == 0 || ending_; };
    if (!Await(ended, milliseconds{100})) {
      Shrink();
      Await(ended);
    }
    if (script_ != 0) AskToEnd();
    if (script_ == 0) progress_.set_leftover_processes(container_.Members().size());
  }

  Status WriteScript() const {
    const std::string path = ScriptPath(folder_);
    const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0500));
    if (!file.valid() ||
        (geteuid() == 0 && fchown(file.get(), plan_.owner().uid(), plan_.owner().gid()) != 0)) {
      return SystemFailure(path);
    }
    Status written = WriteAll(file.get(), plan_.batch().script());
    return written.ok() ? Status() : std::move(written).refusal().At(path);
  }

  Status LoadLoginVariables() {
    // Not a pipe, which an agent that a profile starts would keep open.
    const Fd output(memfd_create("login", MFD_CLOEXEC));
    if (!output.valid() || (helper_ = container_.Fork()) < 0)
      return SystemFailure("cannot start a login shell");
    if (helper_ == 0) ExecLoginShell(plan_.owner(), output.get());
    const uint32_t timeout = plan_.batch().login_timeout_seconds();
    if (!Await([&] { return helper_ == 0 || ending_; }, OrForever(timeout))) {
      return Failure("the login shell of {} did not finish in {} s", plan_.owner().name(), timeout);
    }
    lseek(output.get(), 0, SEEK_SET);
    Result<std::string> text = ReadAll(output.get(), kMaxLoginOutput);
    if (!text.ok()) return std::move(text).refusal().At("the output of the login shell");
    AddLoginVariables(*text, plan_);
    return {};
  }

  Status StartScript() {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) return SystemFailure("pipe");
    start_faults_.Reset(ends[0]);
    const Fd writer(ends[1]);
    const pid_t pid = container_.Fork();
    if (pid < 0) return SystemFailure("cannot start the script");
    if (pid == 0) ExecScript(plan_, ScriptPath(folder_), writer.get());
    script_ = pid;
    return {};
  }

  // A job that lasts should not hold its script and environment twice.
  void Shrink() {
    Plan::Batch kept;
    kept.set_stderr_path(plan_.batch().stderr_path());
    plan_.mutable_batch()->Swap(&kept);
    Plan::Batch().Swap(&kept);
    malloc_trim(0);
  }

  void AskToEnd() {
    if (!ending_->empty()) {
      if ((helper_ = container_.Fork()) == 0) WriteCancellation(plan_, *ending_);
      Await([&] { return helper_ <= 0; }, kNoticePatience);
    }
    container_.Signal(SIGCONT, script_);
    // The script first, or it could see a child die and exit with a status of its own.
    container_.Signal(SIGTERM, script_);
    Await([&] { return container_.IsEmpty(); }, Duration{plan_.kill_wait_seconds()});
  }

  void EmptyContainer() {
    // Killing again and again catches what forks where there is no cgroup.kill.
    for (Span pause = microseconds{200}; !container_.IsEmpty();
         pause = std::min<Span>(pause * 2, milliseconds{500})) {
      container_.Kill();
      Await([&] { return container_.IsEmpty(); }, pause);
    }
    container_.Remove();
    unlink(ScriptPath(folder_).c_str());
  }

  void RunEpilog() {
    const int status = progress_.wait_status();
    const Status done =
        RunHook(plan_.epilog(),
                {"SLURM_SCRIPT_CONTEXT=epilog_slurmd", "SLURM_JOB_DERIVED_EC=0",
                 fmt::format("SLURM_JOB_EXIT_CODE={}", status),
                 fmt::format("SLURM_JOB_EXIT_CODE2={}:{}", WEXITSTATUS(status), WTERMSIG(status))});
    progress_.set_epilog_failed(!done.ok());
    if (!done.ok() && progress_.detail().empty()) progress_.set_detail(done.refusal().message());
  }

  Status RunHook(const Plan::Hook& hook, const std::vector<std::string>& variables) {
    for (const std::string& program : hook.programs()) {
      if (access(program.c_str(), X_OK) != 0) return SystemFailure(program);
      const pid_t pid = helper_ = fork();
      if (pid < 0) return SystemFailure(program);
      if (pid == 0) ExecHook(plan_, program, variables);
      if (!Await([&] { return helper_ == 0; }, OrForever(hook.timeout_seconds()))) {
        kill(-pid, SIGKILL);
        return Failure("{} did not finish in {} s", program, hook.timeout_seconds());
      }
      if (WIFSIGNALED(helper_status_)) {
        return Failure("{} was killed by signal {}", program, WTERMSIG(helper_status_));
      }
      if (helper_status_ != 0)
        return Failure("{} exited with {}", program, WEXITSTATUS(helper_status_));
    }
    return {};
  }

  // Whether `done` came true within `patience`.
  bool Await(const std::function<bool()>& done, Span patience = kForever) {
    const Clock::time_point give_up = Clock::now() + patience;
    while (!done()) {
      const Clock::time_point now = Clock::now();
      if (now >= give_up) return false;
      const Span wait = std::min(give_up - now, RunTimers(now));
      const auto seconds = std::chrono::floor<Duration>(wait);
      const timespec timeout{seconds.count(), std::chrono::nanoseconds(wait - seconds).count()};
      pollfd watched[] = {{children_.get(), POLLIN}, {daemon_.fd(), POLLIN}};
      ppoll(watched, std::size(watched), &timeout, nullptr);
      if (watched[0].revents != 0) Reap();
      if (watched[1].revents != 0) TakeCommands();
    }
    return true;
  }

  // Does what is due, and says how long until the next thing is.
  Span RunTimers(Clock::time_point now) {
    if (announce_at_ && now >= *announce_at_) {
      announce_at_.reset();
      daemon_.Publish(progress_);
    }
    Span wait = announce_at_ ? *announce_at_ - now : kForever;
    if (plan_.deadline() != 0 && !ending_ && !suspended_ && progress_.phase() < Progress::ENDED) {
      // The deadline is by the wall clock, which may be set at any time.
      wait = std::min<Span>(
          wait, Duration{std::clamp<int64_t>(plan_.deadline() - ToUnix(WallClock()), 0, 60)});
      if (WallClock() >= FromUnix(plan_.deadline())) {
        ending_ = kDueToTimeLimit;
        progress_.set_timed_out(true);
      }
    }
    return wait;
  }

  void Reap() {
    for (signalfd_siginfo info; read(children_.get(), &info, sizeof info) > 0;) {
    }
    int status = 0;
    rusage usage{};
    for (pid_t pid = 0; (pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0;) {
      if (pid == helper_) {
        helper_ = 0;
        helper_status_ = status;
        continue;
      }
      AddUsage(usage, progress_);
      if (pid == script_) ScriptEnded(status);
    }
  }

  void ScriptEnded(int status) {
    script_ = 0;
    char fault[PIPE_BUF];
    const ssize_t size = read(start_faults_.get(), fault, sizeof fault);
    if (Progress failed; size > 0 && failed.ParseFromArray(fault, static_cast<int>(size))) {
      Fail(failed.fault(), failed.detail());
    } else {
      progress_.set_wait_status(status);
    }
    progress_.set_end_time(ToUnix(WallClock()));
    Save(Progress::ENDED);
    announce_at_ = Clock::now() + kSlowCleanUp;
  }

  void TakeCommands() {
    while (const std::optional<Command> command = daemon_.Receive()) Obey(*command);
  }

  void Obey(const Command& command) {
    const bool running = script_ != 0;
    switch (command.kind_case()) {
      case Command::kRelease:
        released_ = true;
        break;
      case Command::kTerminate:
        if (!ending_) ending_ = command.terminate();
        break;
      case Command::kSignalScript:
        if (running) kill(script_, command.signal_script());
        break;
      case Command::kSignalAll:
        if (running) container_.Signal(command.signal_all(), script_);
        break;
      case Command::kSuspended:
        if (running && !ending_ && suspended_ != command.suspended()) {
          container_.Signal(command.suspended() ? SIGSTOP : SIGCONT, script_);
        }
        suspended_ = command.suspended();
        break;
      case Command::kDeadline:
        plan_.set_deadline(command.deadline());
        break;
      case Command::kNotice:
        if (running && container_.Fork() == 0) WriteNotice(plan_, command.notice());
        break;
      case Command::KIND_NOT_SET:
        break;
    }
  }

  bool Save(Progress::Phase phase) {
    progress_.set_phase(phase);
    return AppendProgress(folder_, progress_).ok();
  }

  void Fail(Progress::Fault fault, const std::string& detail) {
    progress_.set_fault(fault);
    progress_.set_detail(detail);
  }

  bool Require(const Status& status, Progress::Fault fault) {
    if (!status.ok()) Fail(fault, status.refusal().message());
    return status.ok();
  }

  const std::string& folder_;
  Plan plan_;
  Container container_;
  DaemonChannel daemon_;
  const Fd children_ = ChildSignals();
  Progress progress_;

  // Each is 0 unless it is running. The helper is a hook, a login shell or the writer of a notice.
  pid_t script_ = 0;
  pid_t helper_ = 0;
  int helper_status_ = 0;
  Fd start_faults_;

  bool released_;
  bool suspended_ = false;
  // Why the job is being ended, once it is.
  std::optional<std::string> ending_;
  std::optional<Clock::time_point> announce_at_;
};

}  // namespace

void RunShepherd(const std::string& folder, Record record, Fd listener) {
  Shepherd(folder, std::move(record.plan), std::move(listener)).Run(record.progress);
}

}  // namespace sluice::node
