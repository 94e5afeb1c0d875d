#include "noded/shepherd/shepherd.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <climits>
#include <csignal>
#include <functional>
#include <optional>

#include "common/base/types.h"
#include "noded/shepherd/children.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/daemon_channel.h"
#include "noded/shepherd/errands.h"
#include "noded/shepherd/keeper.h"
#include "noded/shepherd/poller.h"
#include "noded/shepherd/reaper.h"
#include "noded/shepherd/steps.h"

namespace sluice::node {
namespace {

using std::chrono::milliseconds;

// An end is news of its own only if cleaning up takes longer than this.
constexpr Span kSlowCleanUp = milliseconds{50};
// A file system that hangs must not hold up the end of a job.
constexpr Span kNoticePatience = milliseconds{2000};
constexpr size_t kMaxLoginOutput = size_t{4} << 20;

Span OrForever(uint32_t seconds) { return seconds == 0 ? kForever : Duration{seconds}; }

// The attempt's life reads top to bottom from Run. Whenever it waits, it does so in Await, which
// reaps children and takes commands meanwhile.
class Shepherd {
 public:
  Shepherd(const std::string& folder, Record record, Fd listener)
      : folder_(folder),
        plan_(std::move(record.plan)),
        container_(plan_.cgroup()),
        daemon_(std::move(listener)),
        steps_(folder, plan_, daemon_, record.steps),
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
    EndSteps();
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
    if (plan_.prolog_awaits_step()) {
      AnnounceReady();
      Await([&] { return ending_ || steps_.AnyWaiting(); });
    }
    if (ending_ || !Require(RunHook(plan_.prolog(), {"SLURM_SCRIPT_CONTEXT=prolog_slurmd"}),
                            Progress::PROLOG)) {
      return false;
    }
    AnnounceReady();
    // Only now, so that a service that the prolog started is not taken for part of the job.
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (!ending_) steps_.Open();
    return true;
  }

  void AnnounceReady() {
    if (!plan_.await_release() || progress_.phase() == Progress::READY) return;
    Save(Progress::READY);
    daemon_.Publish(progress_);
  }

  bool MayStart() {
    TakeCommands();
    Await([&] { return ending_ || (released_ && !suspended_); });
    return !ending_;
  }

  void RunScript() {
    if (!Require(batch_.Create(), Progress::LAUNCH) || !Require(WriteScript(), Progress::LAUNCH))
      return;
    if (plan_.batch().has_login_timeout_seconds() &&
        !(MayStart() && Require(LoadLoginVariables(), Progress::JOB_FILES))) {
      return;
    }
    if (!MayStart() || !Require(StartScript(), Progress::LAUNCH)) return;
    const pid_t script = script_;
    const auto ended = [&] { return script_ == 0 || ending_; };
    if (!Await(ended, milliseconds{100})) {
      Shrink();
      Await(ended);
    }
    if (script_ != 0) AskToEnd();
    if (script_ == 0) progress_.set_leftover_processes(batch_.Members(steps_.Processes()).size());
    if (plan_.batch().task_epilogs_size() > 0 && progress_.fault() == Progress::NO_FAULT)
      RunTaskEpilog(script);
  }

  void RunTaskEpilog(pid_t script) {
    if (script_ != 0) SignalBatch(SIGKILL);
    if ((helper_ = batch_.Fork()) == 0) RunScriptEpilogs(plan_, script);
    Await([&] { return helper_ <= 0 || ending_; });
    Await([&] { return helper_ <= 0; }, kHelperPatience);
  }

  void SignalBatch(int signal) const {
    // The script first, or it could see a child die and exit with a status of its own.
    batch_.Signal(signal, std::vector<pid_t>(script_ != 0 ? 1 : 0, script_), steps_.Processes());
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
    if (!output.valid() || (helper_ = batch_.Fork()) < 0)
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
    const pid_t pid = batch_.Fork();
    if (pid < 0) return SystemFailure("cannot start the script");
    if (pid == 0) ExecScript(plan_, ScriptPath(folder_), writer.get());
    script_ = pid;
    return {};
  }

  // A job that lasts should not hold its script and environment twice.
  void Shrink() {
    if (plan_.batch().task_epilogs_size() > 0) return;
    Plan::Batch kept;
    kept.set_stderr_path(plan_.batch().stderr_path());
    plan_.mutable_batch()->Swap(&kept);
    Plan::Batch().Swap(&kept);
    malloc_trim(0);
  }

  void AskToEnd() {
    // Ahead of the script's signals, so that a step does not take its srun's word for the cause.
    steps_.EndAll(*ending_);
    if (!ending_->empty()) {
      if ((helper_ = batch_.Fork()) == 0) WriteCancellation(plan_, *ending_);
      Await([&] { return helper_ <= 0; }, kNoticePatience);
    }
    SignalBatch(SIGCONT);
    SignalBatch(SIGTERM);
    Await([&] { return container_.IsEmpty(); }, Duration{plan_.kill_wait_seconds()});
  }

  void EndSteps() {
    steps_.EndAll(ending_.value_or(""));
    if (!steps_.AnyKeeper()) return;
    SignalBatch(SIGKILL);
    Await([&] { return !steps_.AnyKeeper(); },
          Duration{plan_.kill_wait_seconds()} + kKeeperPatience);
  }

  void EmptyContainer() {
    const Waiter wait = std::bind_front(&Shepherd::Await, this);
    container_.Clear(wait);
    steps_.GiveUp();
    unlink(ScriptPath(folder_).c_str());
    // A keeper that was killed has left files there.
    if (const std::string scratch = ScratchPath(folder_);
        rmdir(scratch.c_str()) != 0 && errno == ENOTEMPTY) {
      if ((helper_ = fork()) == 0) RemoveAsOwner(plan_.owner(), scratch);
      Await([&] { return helper_ <= 0; }, kHelperPatience);
      container_.Clear(wait);
    }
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
      Poller poller;
      steps_.Watch(poller);
      poller.Add(reaper_.fd(), POLLIN, [&] { Reap(); });
      daemon_.Watch(poller, [&] { TakeCommands(); });
      poller.Wait(wait);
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
    for (const Death& death : reaper_.Reap()) {
      if (death.pid == helper_) {
        helper_ = 0;
        helper_status_ = death.status;
      } else if (!steps_.Bury(death.pid)) {
        AddUsage(death.usage, progress_);
        if (death.pid == script_) ScriptEnded(death.status);
      }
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
    for (Fd enclosed; const std::optional<Command> command = daemon_.Receive(enclosed);)
      Obey(*command, std::move(enclosed));
  }

  void Obey(const Command& command, Fd enclosed) {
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
        if (running) SignalBatch(command.signal_all());
        steps_.Signal("", command.signal_all());
        break;
      case Command::kSuspended:
        if (running && !ending_ && suspended_ != command.suspended()) {
          SignalBatch(command.suspended() ? SIGSTOP : SIGCONT);
        }
        steps_.Suspend(command.suspended());
        suspended_ = command.suspended();
        break;
      case Command::kDeadline:
        if (plan_.deadline() != 0 && command.deadline() != 0)
          plan_.set_end_time(plan_.end_time() + command.deadline() - plan_.deadline());
        plan_.set_deadline(command.deadline());
        break;
      case Command::kNotice:
        if (running && batch_.Fork() == 0) WriteNotice(plan_, command.notice());
        break;
      case Command::kStepPlan:
        step_plan_ = std::move(enclosed);
        break;
      case Command::kVisitor:
        if (command.visitor().has_usage()) return steps_.TellUsage(BatchProcesses(), enclosed);
        steps_.Admit(command.visitor(), std::move(enclosed), std::move(step_plan_));
        break;
      case Command::kSignalSteps:
        steps_.Signal(command.signal_steps().step(), command.signal_steps().signal());
        break;
      case Command::kEndStep:
        steps_.End(command.end_step());
        break;
      case Command::kForgetStep:
        steps_.Forget(command.forget_step());
        break;
      case Command::KIND_NOT_SET:
        break;
    }
  }

  std::optional<StepProcesses> BatchProcesses() const {
    if (script_ == 0) return std::nullopt;
    StepProcesses batch{.reaper = getpid(), .tasks = {{0, script_}}, .spared = steps_.Processes()};
    batch.reaped.emplace();
    CopyUsage(progress_, *batch.reaped);
    return batch;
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
  // The whole job's, and within it the script's.
  const Container container_;
  Container batch_ = container_.ForStep("batch");
  DaemonChannel daemon_;
  Steps steps_;
  // For the visitor that comes next.
  Fd step_plan_;
  const Reaper reaper_;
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
  const std::optional<Progress> earlier = record.progress;
  Shepherd(folder, std::move(record), std::move(listener)).Run(earlier);
}

}  // namespace sluice::node
