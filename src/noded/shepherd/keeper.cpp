#include "noded/shepherd/keeper.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "common/base/unix_socket.h"
#include "noded/cgroup/files.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/audience.h"
#include "noded/shepherd/children.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/memory_watch.h"
#include "noded/shepherd/mpi_server.h"
#include "noded/shepherd/process_table.h"
#include "noded/shepherd/reaper.h"
#include "noded/shepherd/scribe.h"
#include "noded/shepherd/step_streams.h"
#include "noded/shepherd/task.h"
#include "noded/shepherd/task_hooks.h"
#include "noded/shepherd/unkillable.h"
#include "noded/spool/record.h"
#include "noded/wire/refusal.h"

namespace sluice::node {
namespace {

// For a server that only has to exit.
constexpr Span kMpiPatience = std::chrono::seconds{1};

// The step's life reads top to bottom from Run. Whenever it waits, it does so in Await, which
// carries the streams, reaps children and takes orders meanwhile.
class Keeper {
 public:
  Keeper(const std::string& folder, const Plan& plan, const std::string& id, const StepPlan& step,
         Fd shepherd, Caller srun)
      : folder_(folder),
        plan_(plan),
        id_(id),
        step_(step),
        shepherd_(std::move(shepherd)),
        audience_(std::move(srun), input_) {
    environment_.PutAll(plan.task_environment());
    environment_.Put(fmt::format("SLURM_JOB_END_TIME={}", plan.end_time()));
    result_.set_step(id);
  }

  void Run() {
    const Status prepared = Prepare();
    if (prepared.ok()) {
      StartTasks();
      AwaitTasks();
    } else {
      result_.set_cause(StepResult::NOT_STARTED);
    }
    CleanUp();
    over_ = true;
    result_.set_phase(StepResult::ENDED);
    result_.set_end_time(ToUnix(WallClock()));
    // Without its shepherd the job has failed, which srun is to learn from the connection's end.
    if (!SendPacket(shepherd_.get(), result_.SerializeAsString())) return;
    FromNode last;
    last.set_done(true);
    TakeLeave(prepared.ok() ? last : ToRefused(prepared.refusal()));
  }

 private:
  Status Prepare() {
    Allotment given = step_.given();
    if (given.memory() == 0) given.set_memory(plan_.given().memory());
    RETURN_IF_REFUSED(container_.Create(given));
    // Before anything is read from srun, whose input must have somewhere to go.
    RETURN_IF_REFUSED(streams_.Connect(plan_.owner(), input_, output_));
    if (streams_.NeedsFiles()) RETURN_IF_REFUSED(OpenFiles());
    if (!step_.mpi_server().empty()) RETURN_IF_REFUSED(StartMpiServer());
    Await([&] { return ending_ || !suspended_; });
    return ending_ ? Refusal(Error::kJobCompleting) : Status();
  }

  Status OpenFiles() {
    ASSIGN_OR_RETURN(Conduit sockets, MakeSockets(SOCK_SEQPACKET));
    scribe_ = std::move(sockets.ours);
    const pid_t pid = StartHelper();
    if (pid < 0) return SystemFailure("cannot open the tasks' files");
    if (pid == 0) RunScribe(plan_.owner(), step_, sockets.theirs.get());
    sockets.theirs.Reset();
    Await([&] { return ending_ || !streams_.NeedsFiles() || !files_.ok(); });
    return ending_ ? Refusal(Error::kJobCompleting) : files_;
  }

  Status StartMpiServer() {
    const std::string shared = ScratchPath(folder_);
    if ((mkdir(shared.c_str(), 0700) != 0 && errno != EEXIST) ||
        (geteuid() == 0 && chown(shared.c_str(), plan_.owner().uid(), plan_.owner().gid()) != 0)) {
      return SystemFailure(shared);
    }
    scratch_ = fmt::format("{}/{}", shared, id_);
    ASSIGN_OR_RETURN(const pid_t pid, mpi_.Start(container_, {plan_.owner(), step_, environment_,
                                                              scratch_, streams_.Of(0)[2].get()}));
    helpers_.insert(pid);
    Await([&] { return ending_ || mpi_.ready() || !mpi_.running(); });
    return ending_ || mpi_.ready() ? Status() : Failure("the MPI server did not start");
  }

  // As fork(2). Signals for the step pass the child by.
  pid_t StartHelper() {
    const pid_t pid = container_.Fork();
    if (pid > 0) helpers_.insert(pid);
    return pid;
  }

  void StartTasks() {
    FromNode message;
    message.set_started(true);
    audience_.Tell(message);
    StepResult started;
    started.set_keeper(getpid());
    started.set_given_memory(step_.given().memory());
    unfinished_ = step_.tasks_size();
    for (int index = 0; index < step_.tasks_size(); ++index) {
      TaskStreams streams = std::move(streams_.Of(index));
      const Fd pmi_socket = mpi_.TakeSocket(index);
      const pid_t pid = container_.Fork();
      if (pid == 0) {
        environment_.PutAll(mpi_.Variables(index));
        ExecTask(plan_.owner(), step_, index, streams, pmi_socket,
                 TaskEnvironment(step_, index, getpid(), std::move(environment_)));
      }
      if (pid < 0) {
        Say(index, fmt::format("cannot start the task: {}", std::strerror(errno)));
        Finish({index, W_EXITCODE(EXIT_FAILURE, 0)});
        continue;
      }
      tasks_[pid] = {index};
      (*started.mutable_tasks())[RankOf(index)] = pid;
      if (index == 0 && step_.tasks(0).streams(STDERR_FILENO).route() != StepPlan::Stream::SRUN &&
          step_.tasks(0).streams(STDERR_FILENO).route() != StepPlan::Stream::TERMINAL) {
        first_error_file_ = std::move(streams[STDERR_FILENO]);
      }
    }
    SendPacket(shepherd_.get(), started.SerializeAsString());
  }

  void AwaitTasks() {
    AwaitUnlessKilled([&] { return unfinished_ == 0; });
    // KillWait is for the tasks' children too.
    if (ending_) Await([&] { return killed_ || container_.Members(helpers_).empty(); });
  }

  void CleanUp() {
    mpi_.Dismiss();
    Await([&] { return !mpi_.running(); }, kMpiPatience);
    if (scribe_.valid()) {
      scribe_.Reset();
      AwaitUnlessKilled([&] { return helpers_.empty(); });
    }
    const Waiter wait = WithVigil(
        plan_, std::bind_front(&Keeper::Await, this),
        {id_, [&] { return container_.Members({}); }, std::bind_front(&Keeper::Complain, this)});
    container_.Clear(wait);
    TakeUsage();
    container_.Remove();
    if (scratch_.empty()) return;
    const pid_t pid = fork();
    if (pid == 0) RemoveAsOwner(plan_.owner(), scratch_);
    if (pid > 0) helpers_.insert(pid);
    Await([&] { return helpers_.empty(); }, kHelperPatience);
    container_.Clear(wait);
  }

  bool Complain(const std::string& unkillable) const {
    StepResult stuck;
    stuck.set_unkillable(unkillable);
    return SendPacket(shepherd_.get(), stuck.SerializeAsString());
  }

  void TakeUsage() {
    StepUsage& usage = *result_.mutable_usage();
    if (const int64_t peak = cgroup::CorrectUsage(container_.cgroup(), step_.tasks_size(), usage))
      usage.set_total_rss_bytes(peak);
    if (overrun_) usage.set_oom_kills(overrun_->kills());
  }

  // Whether the task that has just ended is to bear the blame for a want of memory. If none fails,
  // since only a child was killed, the last one does.
  bool RanOutOfMemory(int status) {
    if (status == 0 && unfinished_ > 0) return false;
    if (std::optional<Overrun> overrun = KernelOverrun(plan_, container_.cgroup()))
      overrun_ = std::move(overrun);
    if (!overrun_) return false;
    if (unfinished_ == 0) Announce(OverrunLines(plan_, id_, *overrun_));
    return !std::exchange(overrun_blamed_, true) || status != 0;
  }

  // A caller may take as long as it likes over the output, unless the job's end is waiting for it.
  // Closing first, with input unread, would reset the connection and lose what is on its way.
  void TakeLeave(const FromNode& last) {
    for (const StepPlan::Task& task : step_.tasks()) output_.Drain(task.rank());
    output_.Then(last);
    Await([&] { return audience_.AllGone() || job_ending_; });
    Await([&] { return audience_.AllGone() || (output_.idle() && audience_.HaveAll()); },
          kHelperPatience);
  }

  void AwaitUnlessKilled(const std::function<bool()>& done) {
    Await([&] { return done() || killed_; });
    Await(done, kHelperPatience);
  }

  // Whether `done` came true within `patience`.
  bool Await(const std::function<bool()>& done, Span patience = kForever) {
    const Clock::time_point give_up = Clock::now() + patience;
    while (true) {
      const Clock::time_point now = Clock::now();
      const Clock::time_point next = RunTimers(now);
      Settle();
      if (done()) return true;
      if (now >= give_up) return false;
      Poller poller;
      Watch(poller);
      poller.Wait(std::min(give_up, next) - now);
    }
  }

  // Does what is due, and says when the next thing is.
  Clock::time_point RunTimers(Clock::time_point now) {
    if (kill_at_ && now >= *kill_at_) Kill();
    if (now >= check_at_) {
      audience_.CheckHosts();
      check_at_ = now + kHostCheckPeriod;
    }
    return std::min(check_at_, kill_at_.value_or(check_at_));
  }

  void Settle() {
    audience_.Flush();
    while (!output_.idle() && audience_.HasRoom()) {
      while (!output_.idle() && audience_.HasRoom()) output_.Advance();
      audience_.Flush();
    }
    // Once the job is ending, the tasks are owed KillWait whatever becomes of srun.
    if (audience_.srun().gone() && !job_ending_) End(StepResult::SRUN_LOST, SIGKILL);
  }

  void Watch(Poller& poller) {
    // The shepherd's word comes first, since srun's may only be its echo.
    poller.Add(shepherd_.get(), POLLIN, [&] { TakeCommand(); });
    audience_.Watch(poller, mpi_.HasRoom(), [&](ToNode& message) { Obey(message); });
    if (audience_.HasRoom() && !over_) output_.Watch(poller);
    input_.Watch(poller);
    std::function<void(const FromNode&)> pass;
    if (audience_.HasRoom()) pass = [&](const FromNode& said) { audience_.srun().Send(said); };
    mpi_.Watch(poller, pass);
    if (streams_.NeedsFiles() && files_.ok())
      poller.Add(scribe_.get(), POLLIN, [&] { files_ = streams_.TakeFile(scribe_.get()); });
    poller.Add(reaper_.fd(), POLLIN, [&] {
      for (const Death& death : reaper_.Reap()) Bury(death);
    });
  }

  struct Task {
    int index = 0;
    // Once it has ended, and is waiting for its epilogs.
    int status = 0;
  };

  void Bury(const Death& death) {
    if (const auto epilog = epilogs_.extract(death.pid)) Finish(epilog.mapped());
    if (helpers_.erase(death.pid) > 0) return;
    StepUsage& usage = *result_.mutable_usage();
    const int64_t largest = usage.max_rss_bytes();
    AddUsage(death.usage, usage);
    const auto found = tasks_.extract(death.pid);
    if (!found) return;
    const Task task{found.mapped().index, death.status};
    usage.set_total_rss_bytes(usage.total_rss_bytes() + death.usage.ru_maxrss * 1024);
    if (usage.max_rss_bytes() > largest) usage.set_max_rss_task(RankOf(task.index));
    input_.Close(RankOf(task.index));

    const pid_t pid = step_.epilogs().empty() ? -1 : StartHelper();
    if (pid < 0) return Finish(task);
    if (pid == 0) {
      umask(step_.launch().umask());
      RunTaskEpilogs(plan_.owner(), step_.epilogs(), step_.launch().work_dir(),
                     TaskEnvironment(step_, task.index, death.pid, std::move(environment_)));
    }
    epilogs_[pid] = task;
  }

  void Finish(const Task& task) {
    --unfinished_;
    result_.set_wait_status(std::max(result_.wait_status(), task.status));
    FromNode message;
    message.mutable_exit()->set_rank(RankOf(task.index));
    message.mutable_exit()->set_wait_status(task.status);
    message.mutable_exit()->set_out_of_memory(RanOutOfMemory(task.status));
    output_.Drain(RankOf(task.index));
    output_.Then(message);
  }

  void Obey(ToNode& message) {
    if (message.has_end_of_input()) {
      // A terminal has no end but the key for it.
      if (streams_.terminal().valid())
        input_.Put({CEOF}, step_.launch().terminal_rank(), std::make_shared<uint64_t>());
      input_.End();
    }
    if (message.has_signal()) Signal(message.signal());
    // When a job ends, its script's srun gets SIGTERM too, and must not cut KillWait short.
    if (message.has_terminate() && !job_ending_) End(StepResult::ORDERED, message.terminate());
    if (message.has_resize()) Resize(streams_.terminal(), message.resize());
    if (message.has_relay()) {
      ToMpiServer passed;
      passed.mutable_relay()->Swap(message.mutable_relay());
      mpi_.Send(passed);
    }
  }

  void TakeCommand() {
    Fd enclosed;
    const std::optional<std::string> packet = ReceivePacket(shepherd_.get(), &enclosed);
    Command command;
    if (!packet || !command.ParseFromString(*packet)) {
      shepherd_.Reset();
      job_ending_ = true;
      // A task's exit now would pass for its own doing.
      audience_.srun().Drop();
      return End(StepResult::LOST, SIGKILL);
    }
    if (command.has_signal_all()) Signal(command.signal_all());
    if (command.has_suspended() && !ending_ && suspended_ != command.suspended()) {
      suspended_ = command.suspended();
      Signal(suspended_ ? SIGSTOP : SIGCONT);
    }
    if (command.has_overrun() && !killed_ && !tasks_.empty()) {
      overrun_ = command.overrun();
      Kill();
    }
    if (command.has_end_step()) Cancel(command.end_step());
    if (command.has_visitor() && over_) TurnAway(enclosed.get(), Refusal(Error::kInvalidJobId));
    if (command.has_visitor() && !over_)
      audience_.Admit(std::move(enclosed), command.visitor(), output_);
  }

  void Cancel(const Command::EndStep& order) {
    job_ending_ |= order.step().empty();
    if (!over_ && !HaveTasksEnded() && (!ending_ || !order.ending().failed_node().empty())) {
      FromNode message;
      *message.mutable_ending() = order.ending();
      audience_.Tell(message);
      if (step_.part() == step_.launch().first_part() && !ending_) {
        Announce({Cancellation(fmt::format("STEP {}.{}", plan_.job_id(), id_), plan_.node(),
                               order.why())});
      }
      // Ahead of anything that the signals lead to.
      audience_.srun().Flush();
    }
    End(StepResult::ORDERED, order.how() == Command::EndStep::KILL ? SIGKILL : SIGTERM);
  }

  void Announce(const Strings& lines) {
    if (!first_error_file_.valid()) {
      for (const std::string& line : lines) Say(0, line);
      return;
    }
    if (const pid_t pid = container_.ForkBeside(); pid != 0) {
      if (pid > 0) helpers_.insert(pid);
      return;
    }
    Detach(first_error_file_.get());
    if (!BecomeOwner(plan_.owner()).ok()) _exit(EXIT_FAILURE);
    for (const std::string& line : lines) PrintError(kKeptFd, line);
    _exit(EXIT_SUCCESS);
  }

  // As if the task had written an error line to srun.
  void Say(int index, std::string_view text) {
    const auto route = step_.tasks(index).streams(STDERR_FILENO).route();
    if (route == StepPlan::Stream::NONE) return;
    std::string line = ErrorLine(text);
    if (route == StepPlan::Stream::TERMINAL) line += '\r';
    audience_.Tell(OutputMessage(RankOf(index), true, std::move(line)));
  }

  // The first cause stands, and a later SIGKILL only cuts the wait short.
  void End(StepResult::Cause cause, int signal) {
    if (killed_ || over_) return;
    const bool first = !std::exchange(ending_, true);
    if (first && !HaveTasksEnded()) result_.set_cause(cause);
    if (signal == SIGKILL) return Kill();
    if (!first) return;
    Signal(SIGCONT);
    Signal(signal);
    kill_at_ = Clock::now() + Duration{plan_.kill_wait_seconds()};
  }

  void Kill() {
    killed_ = true;
    kill_at_.reset();
    Signal(SIGKILL);
  }

  void Signal(int signal) const {
    // The tasks first, or one could see a child die and exit with a status of its own.
    std::vector<pid_t> first;
    for (const auto& [pid, task] : tasks_) first.push_back(pid);
    container_.Signal(signal, first, helpers_);
  }

  bool HaveTasksEnded() const { return tasks_.empty() && unfinished_ >= 0; }
  uint32_t RankOf(int index) const { return step_.tasks(index).rank(); }

  const std::string& folder_;
  const Plan& plan_;
  const std::string& id_;
  const StepPlan& step_;
  Environment environment_{step_.launch().environment()};
  Container container_ = Container(plan_).ForStep(id_);
  const Reaper reaper_;
  Fd shepherd_;
  StepResult result_;
  std::optional<Overrun> overrun_;
  bool overrun_blamed_ = false;

  TaskInput input_;
  Audience audience_;
  TaskOutput output_{[this](const FromNode& message) { audience_.Tell(message); }};
  StepStreams streams_{step_};
  Fd scribe_;
  Status files_;
  // Where Slurm's line about the step's end goes, if not to srun.
  Fd first_error_file_;
  MpiServer mpi_;
  std::string scratch_;

  // By pid: the tasks that run, and those whose epilogs do.
  std::map<pid_t, Task> tasks_;
  std::map<pid_t, Task> epilogs_;
  Spared helpers_;
  // How many of either there are; -1 before the start.
  int unfinished_ = -1;

  bool suspended_ = false;
  bool ending_ = false;
  bool killed_ = false;
  // No process is left, and the result is out.
  bool over_ = false;
  bool job_ending_ = false;
  std::optional<Clock::time_point> kill_at_;
  Clock::time_point check_at_ = Clock::now() + kHostCheckPeriod;
};

Result<StepPlan> ReadStepPlan(Fd file) {
  lseek(file.get(), 0, SEEK_SET);
  ASSIGN_OR_RETURN(const std::string bytes, ReadAll(file.get()));
  StepPlan step;
  if (!step.ParseFromString(bytes) || step.tasks().empty()) return Failure("it has no tasks");
  return step;
}

}  // namespace

void RunKeeper(const std::string& folder, const Plan& plan, const Command::Visitor& visitor,
               KeeperFds fds) {
  KeepOnly({-1, -1, -1, fds.shepherd, fds.srun, fds.step_plan});
  fds = {kKeptFd, kKeptFd + 1, kKeptFd + 2};
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  SetTitle(fmt::format("step {}.{}", plan.job_id(), visitor.step()));
  const Result<StepPlan> step = ReadStepPlan(Fd(fds.step_plan));
  if (!step.ok()) {
    TurnAway(fds.srun, Refusal(step.refusal()).At("the step's plan"));
    _exit(EXIT_FAILURE);
  }
  Keeper(folder, plan, visitor.step(), *step, Fd(fds.shepherd),
         Caller(Fd(fds.srun), Duration{visitor.patience_seconds()}))
      .Run();
  _exit(EXIT_SUCCESS);
}

}  // namespace sluice::node
