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
#include "common/base/unix_socket.h"
#include "noded/cgroup/files.h"
#include "noded/shepherd/children.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/daemon_channel.h"
#include "noded/shepherd/errands.h"
#include "noded/shepherd/helper.h"
#include "noded/shepherd/keeper.h"
#include "noded/shepherd/memory_watch.h"
#include "noded/shepherd/poller.h"
#include "noded/shepherd/premises.h"
#include "noded/shepherd/reaper.h"
#include "noded/shepherd/steps.h"
#include "noded/shepherd/unkillable.h"

namespace sluice::node {
namespace {

using std::chrono::milliseconds;

// An end is news of its own only if cleaning up takes longer than this.
constexpr Span kSlowCleanUp = milliseconds{50};
// A file system that hangs must not hold up the end of a job.
constexpr Span kNoticePatience = milliseconds{2000};
// Beyond KillWait, for an srun to write what its tasks said last.
constexpr Span kLastWords = milliseconds{2000};
constexpr Span kSrunCheckPeriod = milliseconds{100};
// For memory and logins, where no cgroup keeps track of them.
constexpr Span kPollPeriod = milliseconds{1000};
constexpr size_t kMaxLoginOutput = size_t{4} << 20;

bool IsSrun(pid_t pid) {
  const Result<std::string> name = ReadFile(fmt::format("/proc/{}/comm", pid));
  return name.ok() && *name == "srun\n";
}

// The attempt's life reads top to bottom from Run. Whenever it waits, it does so in Await, which
// reaps children and takes commands meanwhile.
class Shepherd {
 public:
  Shepherd(const std::string& folder, Record record, Fd listener)
      : folder_(folder),
        plan_(std::move(record.plan)),
        container_(plan_),
        daemon_(std::move(listener)),
        steps_(folder, plan_, daemon_, record.steps),
        released_(!plan_.await_release()) {}

  void Run(const std::optional<Progress>& earlier) {
    if (earlier) {
      progress_ = *earlier;
      if (progress_.phase() == Progress::CLEAN) return;
      progress_.set_shepherd(getpid());
      progress_.clear_script();
      if (progress_.phase() != Progress::ENDED) {
        Fail(Progress::LOST, "the job's shepherd died, or the node restarted");
      }
    } else if (Prepare()) {
      plan_.has_batch() ? RunScript() : void(Await([&] { return ending_.has_value(); }));
    }
    EndSteps();
    EmptyContainer();
    Mention(premises_.Vacate());
    RunEpilog();
    announce_at_.reset();
    const bool saved = Save(Progress::CLEAN);
    daemon_.Publish(progress_);
    if (!saved) KeepOutcome();
  }

 private:
  // On a full disk this process is all that knows the outcome. A daemon that has heard it may die
  // before the controller has, so the process stays until there is room or the attempt is
  // forgotten.
  void KeepOutcome() {
    const auto forgotten = [&] {
      return daemon_.delivered() && access(RecordPath(folder_).c_str(), F_OK) != 0;
    };
    while (!Await(forgotten, kPollPeriod) && !Save(Progress::CLEAN)) {
    }
  }

  // Whether the job may go on.
  bool Prepare() {
    progress_.set_shepherd(getpid());
    if (!Require(AppendProgress(folder_, progress_), Progress::LAUNCH) ||
        !Require(premises_.Furnish(), Progress::LAUNCH)) {
      return false;
    }
    if (PollsMemory(plan_.policy())) poll_at_ = Clock::now() + kPollPeriod;
    TakeCommands();
    if (plan_.prolog_awaits_step()) {
      AnnounceReady();
      Await([&] { return ending_ || steps_.AnyWaiting(); });
    }
    if (ending_ || !Require(helper_.RunHook(plan_.prolog(), {"SLURM_SCRIPT_CONTEXT=prolog_slurmd"}),
                            Progress::PROLOG)) {
      return false;
    }
    const Status opened = premises_.OpenSession([&] { return ending_.has_value(); });
    // The node is not to blame for a user whom PAM turns down.
    if (!Require(opened, plan_.has_session() ? Progress::JOB_FILES : Progress::LAUNCH))
      return false;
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
    if (!Require(batch_.Create(plan_.given()), Progress::LAUNCH) ||
        !Require(WriteScript(), Progress::LAUNCH))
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
    const bool asked = script_ != 0;
    if (asked) AskToEnd();
    if (overrun_) TellOverrun();
    const std::vector<pid_t> left = batch_.Members(steps_.Processes());
    if (script_ == 0) progress_.set_leftover_processes(left.size());
    AwaitSruns(left, asked);
    if (plan_.batch().task_epilogs_size() > 0 && progress_.fault() == Progress::NO_FAULT)
      RunTaskEpilog(script);
  }

  // The end is announced only afterwards, so whoever learns of it finds the lines.
  void TellOverrun() {
    if (helper_.Is(batch_.ForkBeside()) == 0)
      WriteNotice(plan_, OverrunLines(plan_, "batch", *overrun_));
    helper_.Await(kNoticePatience);
    announce_at_ = Clock::now() + kSlowCleanUp;
  }

  // A step dies with its srun, which also carries its output, so the steps get their KillWait
  // before what is `left` of the script is killed. They may all be on other nodes.
  void AwaitSruns(const std::vector<pid_t>& left, bool kill_wait_is_over) {
    if (std::ranges::none_of(left, IsSrun)) return;
    steps_.EndAll(ending_.value_or(""));
    if (kill_wait_is_over && script_ != 0 && !IsSrun(script_)) kill(script_, SIGKILL);
    const Clock::time_point give_up =
        Clock::now() + Duration{kill_wait_is_over ? 0 : plan_.kill_wait_seconds()} + kLastWords;
    const auto none = [&] { return batch_.Members(steps_.Processes()).empty(); };
    // The last turn is for what an srun's output is piped to.
    for (bool any = true; any && Clock::now() < give_up;) {
      any = std::ranges::any_of(batch_.Members(steps_.Processes()), IsSrun);
      Await(none, kSrunCheckPeriod);
    }
  }

  void RunTaskEpilog(pid_t script) {
    if (script_ != 0) SignalBatch(SIGKILL);
    if (helper_.Is(batch_.Fork()) == 0) RunScriptEpilogs(plan_, script);
    Await([&] { return helper_.over() || ending_; });
    helper_.Await(kHelperPatience);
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
    const pid_t pid = output.valid() ? helper_.Is(batch_.Fork()) : -1;
    if (pid < 0) return SystemFailure("cannot start a login shell");
    if (pid == 0) ExecLoginShell(plan_.owner(), output.get());
    const uint32_t timeout = plan_.batch().login_timeout_seconds();
    if (!Await([&] { return helper_.over() || ending_; }, OrForever(timeout))) {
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
    progress_.set_script(pid);
    Save(progress_.phase());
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
      if (helper_.Is(batch_.ForkBeside()) == 0) WriteCancellation(plan_, *ending_);
      helper_.Await(kNoticePatience);
    }
    SignalBatch(SIGCONT);
    SignalBatch(SIGTERM);
    logins_.Signal(SIGTERM);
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
    premises_.Close();
    const auto survivors = [&] {
      const std::vector<pid_t> logins = logins_.Members();
      return logins.empty() ? container_.Members(steps_.Processes()) : logins;
    };
    const auto complain = [&](const std::string& stuck) {
      const bool is_news = progress_.unkillable().empty();
      unkillable_ = stuck;
      AnnounceUnkillable();
      return is_news;
    };
    const Waiter wait =
        WithVigil(plan_, wait_, {plan_.has_batch() ? "batch" : kExternStep, survivors, complain});
    logins_.Clear(wait);
    container_.Clear(wait);
    unkillable_.clear();
    AnnounceUnkillable();
    cgroup::CorrectUsage(batch_.cgroup(), 1, progress_);
    batch_.Remove();
    container_.Remove();
    steps_.GiveUp();
    unlink(ScriptPath(folder_).c_str());
    // A keeper that was killed has left files there.
    if (const std::string scratch = ScratchPath(folder_);
        rmdir(scratch.c_str()) != 0 && errno == ENOTEMPTY) {
      if (helper_.Is(fork()) == 0) RemoveAsOwner(plan_.owner(), scratch);
      helper_.Await(kHelperPatience);
      container_.Clear(wait);
    }
  }

  void AnnounceUnkillable() {
    const std::string stuck = unkillable_.empty() ? steps_.Unkillable() : unkillable_;
    if (stuck == progress_.unkillable()) return;
    progress_.set_unkillable(stuck);
    Save(progress_.phase());
    daemon_.Publish(progress_);
  }

  void RunEpilog() {
    if (progress_.phase() == Progress::ENDED && !plan_.epilog().programs().empty()) {
      progress_.set_in_epilog(true);
      if (!announce_at_) announce_at_ = Clock::now() + kSlowCleanUp;
    }
    const int status = progress_.wait_status();
    const Status done = helper_.RunHook(
        plan_.epilog(),
        {"SLURM_SCRIPT_CONTEXT=epilog_slurmd", "SLURM_JOB_DERIVED_EC=0",
         fmt::format("SLURM_JOB_EXIT_CODE={}", status),
         fmt::format("SLURM_JOB_EXIT_CODE2={}:{}", WEXITSTATUS(status), WTERMSIG(status))});
    progress_.set_in_epilog(false);
    progress_.set_epilog_failed(!done.ok());
    Mention(done);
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
      premises_.Watch(poller);
      poller.Wait(wait);
      AnnounceUnkillable();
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
    if (poll_at_ && now >= *poll_at_) {
      Poll();
      poll_at_ = now + kPollPeriod;
    }
    if (poll_at_) wait = std::min(wait, *poll_at_ - now);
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

  void Poll() {
    logins_.Follow();
    if (!PollsMemory(plan_.policy())) return;
    std::map<std::string, StepMemory> steps = steps_.Memory();
    if (script_ != 0) steps["batch"].members = batch_.Members(steps_.Processes());
    steps[kExternStep].members = logins_.Members();
    for (const auto& [step, overrun] : PollMemory(plan_, steps)) {
      if (step == "batch") {
        overrun_ = overrun;
        progress_.set_max_rss_bytes(overrun.scope() == Overrun::STEP ? overrun.peak_bytes() : 0);
        SignalBatch(SIGKILL);
      } else if (step == kExternStep) {
        logins_.Signal(SIGKILL);
      } else {
        steps_.KillFor(step, overrun);
      }
    }
  }

  void Adopt(pid_t pid, const Fd& socket) {
    if (ending_ || progress_.phase() >= Progress::ENDED) premises_.Close();
    const Adoption answer = premises_.Adopt(pid);
    // Also since their deaths, unlike those of children, do not wake this process.
    if (answer.adopted()) poll_at_ = Clock::now();
    if (answer.by_descent()) {
      const std::vector<pid_t> members = logins_.Members();
      progress_.mutable_adopted()->Assign(members.begin(), members.end());
      Save(progress_.phase());
    }
    SendPacket(socket.get(), answer.SerializeAsString());
  }

  void Reap() {
    for (const Death& death : reaper_.Reap()) {
      if (helper_.Bury(death) || steps_.Bury(death.pid)) continue;
      AddUsage(death.usage, progress_);
      if (death.pid == script_) ScriptEnded(death.status);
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
    progress_.clear_script();
    cgroup::CorrectUsage(batch_.cgroup(), 1, progress_);
    if (!overrun_) overrun_ = KernelOverrun(plan_, batch_.cgroup());
    if (overrun_) progress_.set_oom_kills(overrun_->kills());
    Save(Progress::ENDED);
    if (!overrun_) announce_at_ = Clock::now() + kSlowCleanUp;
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
        if (running && batch_.ForkBeside() == 0) WriteNotice(plan_, {command.notice()});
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
      case Command::kAdopt:
        Adopt(command.adopt(), enclosed);
        break;
      case Command::kOverrun:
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

  // For a failure that is not the job's.
  void Mention(const Status& status) {
    if (!status.ok() && progress_.detail().empty())
      progress_.set_detail(status.refusal().message());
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
  const Waiter wait_ = std::bind_front(&Shepherd::Await, this);
  Helper helper_{plan_, wait_};
  Premises premises_{folder_, plan_, helper_, wait_};
  Logins& logins_ = premises_.logins();
  // For the visitor that comes next.
  Fd step_plan_;
  const Reaper reaper_;
  Progress progress_;

  // 0 unless it is running.
  pid_t script_ = 0;
  Fd start_faults_;

  bool released_;
  bool suspended_ = false;
  // The script's.
  std::optional<Overrun> overrun_;
  // What this process cannot kill, as against its keepers.
  std::string unkillable_;
  std::optional<Clock::time_point> poll_at_;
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
