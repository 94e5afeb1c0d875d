#include "noded/shepherd/steps.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/base/types.h"
#include "common/base/unix_socket.h"
#include "noded/cgroup/files.h"
#include "noded/shepherd/keeper.h"
#include "noded/shepherd/logins.h"
#include "noded/shepherd/plumbing.h"
#include "noded/shepherd/process_table.h"
#include "noded/shepherd/shepherd.h"
#include "noded/spool/record.h"
#include "noded/wire/refusal.h"

namespace sluice::node {
namespace {

constexpr size_t kMaxErrands = 64;

}  // namespace

Steps::Steps(const std::string& folder, const Plan& plan, DaemonChannel& daemon,
             const std::map<std::string, StepResult>& earlier)
    : folder_(folder), plan_(plan), daemon_(daemon) {
  for (const auto& [step, result] : earlier) seen_[step] = result.phase();
}

void Steps::Admit(const Command::Visitor& visitor, Fd socket, Fd step_plan) {
  const std::string& step = visitor.step();
  if (visitor.has_attach()) {
    Command command;
    *command.mutable_visitor() = visitor;
    if (!Tell(step, command, socket.get())) TurnAway(socket.get(), Refusal(Error::kInvalidJobId));
    return;
  }
  if (visitor.has_launch()) {
    if (const auto seen = seen_.find(step); seen != seen_.end()) {
      return TurnAway(socket.get(), seen->second == StepResult::RUNNING
                                        ? Refusal(Error::kInvalidTicket).Hint("it has been used")
                                        : Refusal(Error::kJobCompleting));
    }
    StepResult begun;
    begun.set_step(step);
    Note(begun);
  }
  waiting_.push_back({visitor, std::move(socket), std::move(step_plan)});
  StartWaiting();
}

void Steps::Open() {
  door_ = Door::kOpen;
  StartWaiting();
}

void Steps::StartWaiting() {
  if (door_ == Door::kNotYet || (door_ == Door::kOpen && suspended_)) return;
  for (; !waiting_.empty(); waiting_.pop_front()) {
    const Guest& guest = waiting_.front();
    const Status started = door_ == Door::kShut         ? Refusal(Error::kJobCompleting)
                           : guest.visitor.has_launch() ? StartStep(guest)
                           : guest.visitor.has_copy()   ? StartCopy(guest)
                                                        : Refusal(Error::kNotSupported);
    if (!started.ok()) Refuse(guest, started.refusal());
  }
}

Status Steps::StartStep(const Guest& guest) {
  ASSIGN_OR_RETURN(Conduit sockets, MakeSockets(SOCK_SEQPACKET | SOCK_NONBLOCK));
  const pid_t pid = fork();
  if (pid < 0) return SystemFailure("cannot start the step");
  if (pid == 0) {
    RunKeeper(folder_, plan_, guest.visitor,
              {sockets.theirs.get(), guest.socket.get(), guest.step_plan.get()});
  }
  keepers_[guest.visitor.step()] = {pid, std::move(sockets.ours)};
  return {};
}

Status Steps::StartCopy(const Guest& guest) {
  if (errands_.size() >= kMaxErrands) return Refusal(Error::kNodesBusy);
  Container container = Container(plan_).ForStep(kExternStep);
  RETURN_IF_REFUSED(container.Create(plan_.given()));
  const pid_t pid = container.Fork();
  if (pid < 0) return SystemFailure("cannot start the copy");
  if (pid == 0) ReceiveFile(plan_.owner(), guest.visitor, guest.socket.get());
  errands_.insert(pid);
  return {};
}

void Steps::Refuse(const Guest& guest, const Refusal& refusal) {
  if (guest.visitor.has_launch()) Conclude(guest.visitor.step(), StepResult::NOT_STARTED);
  TurnAway(guest.socket.get(), refusal);
}

void Steps::TellUsage(const std::optional<StepProcesses>& batch, const Fd& socket) {
  if (errands_.size() >= kMaxErrands) return TurnAway(socket.get(), Refusal(Error::kNodesBusy));
  std::map<std::string, StepProcesses> steps;
  if (batch) steps["batch"] = *batch;
  for (const auto& [step, keeper] : keepers_) {
    if (seen_[step] == StepResult::RUNNING) steps[step] = {keeper.pid, keeper.tasks};
  }
  for (auto& [step, processes] : steps) processes.cgroup = Container(plan_).ForStep(step).cgroup();
  const pid_t pid = fork();
  if (pid < 0) return TurnAway(socket.get(), SystemFailure("cannot measure the steps"));
  if (pid == 0) SendUsage(steps, socket.get());
  errands_.insert(pid);
}

std::map<std::string, StepMemory> Steps::Memory() const {
  std::map<std::string, StepMemory> steps;
  std::optional<ProcessTable> table;
  if (plan_.cgroup().empty() && !keepers_.empty()) table.emplace();
  for (const auto& [step, keeper] : keepers_) {
    steps[step] = {keeper.given_memory,
                   table ? table->Beneath(keeper.pid)
                         : cgroup::Members(Container(plan_).ForStep(step).cgroup())};
  }
  return steps;
}

void Steps::KillFor(const std::string& step, const Overrun& overrun) {
  Command command;
  *command.mutable_overrun() = overrun;
  Tell(step, command);
}

std::string Steps::Unkillable() const {
  for (const auto& [step, keeper] : keepers_) {
    if (!keeper.unkillable.empty()) return keeper.unkillable;
  }
  return "";
}

// An empty `step` is all of them. False if nobody was told.
bool Steps::Tell(const std::string& step, const Command& command, int enclosed) const {
  bool told = false;
  for (const auto& [id, keeper] : keepers_) {
    if (step.empty() || id == step)
      told |= SendPacket(keeper.socket.get(), command.SerializeAsString(), enclosed);
  }
  return told;
}

void Steps::Signal(const std::string& step, int signal) {
  Command command;
  command.set_signal_all(signal);
  Tell(step, command);
}

void Steps::Suspend(bool suspended) {
  suspended_ = suspended;
  Command command;
  command.set_suspended(suspended);
  Tell("", command);
  StartWaiting();
}

void Steps::End(const Command::EndStep& order) {
  const std::string& step = order.step();
  const auto seen = seen_.find(step);
  if (seen == seen_.end() || seen->second == StepResult::FORGOTTEN)
    return Conclude(step, StepResult::NOT_STARTED);
  // The result of one that has ended is in the daemon's hands, which repeats it.
  if (seen->second == StepResult::ENDED || order.how() == Command::EndStep::IF_UNSTARTED) return;
  const auto guest = std::ranges::find_if(waiting_, [&](const Guest& each) {
    return each.visitor.has_launch() && each.visitor.step() == step;
  });
  if (guest != waiting_.end()) {
    Refuse(*guest, Refusal(Error::kJobCompleting));
    waiting_.erase(guest);
    return;
  }
  Command command;
  *command.mutable_end_step() = order;
  Tell(step, command);
}

void Steps::Forget(const std::string& step) {
  const auto seen = seen_.find(step);
  if (seen == seen_.end() || seen->second != StepResult::ENDED) return;
  StepResult result;
  result.set_step(step);
  result.set_phase(StepResult::FORGOTTEN);
  Note(result);
}

void Steps::EndAll(std::string_view why) {
  if (door_ == Door::kShut) return;
  door_ = Door::kShut;
  StartWaiting();
  Command command;
  Command::EndStep& order = *command.mutable_end_step();
  order.set_how(Command::EndStep::TERMINATE);
  order.set_why(std::string(why.empty() ? kDueToCancellation : why));
  order.mutable_ending()->set_cause(why == kDueToTimeLimit      ? FromNode::Ending::TIME_LIMIT
                                    : why == kDueToCancellation ? FromNode::Ending::CANCELLED
                                                                : FromNode::Ending::JOB_ENDED);
  Tell("", command);
}

void Steps::GiveUp() {
  for (const auto& [step, phase] : seen_) {
    if (phase == StepResult::RUNNING) Conclude(step, StepResult::LOST);
  }
}

void Steps::Watch(Poller& poller) {
  for (auto& [step, keeper] : keepers_) {
    poller.Add(keeper.socket.get(), POLLIN, [this, id = step] {
      if (const auto found = keepers_.find(id); found != keepers_.end()) Hear(id, found->second);
    });
  }
}

void Steps::Hear(const std::string& step, Keeper& keeper) {
  while (keeper.socket.valid()) {
    errno = 0;
    StepResult result;
    if (const std::optional<std::string> packet = ReceivePacket(keeper.socket.get())) {
      if (!result.ParseFromString(*packet)) continue;
      keeper.tasks.insert(result.tasks().begin(), result.tasks().end());
      keeper.unkillable = result.unkillable();
      if (result.keeper() != 0) keeper.given_memory = result.given_memory();
      result.set_step(step);
      if (keeper.unkillable.empty()) Note(result);
    } else if (errno == EAGAIN) {
      return;
    } else if (errno != ECONNRESET) {
      // A reset only says that the keeper left a command unread; its last words are still there.
      keeper.socket.Reset();
    }
  }
}

bool Steps::Bury(pid_t pid) {
  if (errands_.erase(pid) > 0) return true;
  const auto found =
      std::ranges::find_if(keepers_, [&](const auto& entry) { return entry.second.pid == pid; });
  if (found == keepers_.end()) return false;
  Hear(found->first, found->second);
  if (const std::string& step = found->first; seen_[step] == StepResult::RUNNING) {
    // Without a cgroup its tasks die with it, and their children only with the job.
    Container(plan_).ForStep(step).KillCgroup();
    Conclude(step, StepResult::LOST);
  }
  keepers_.erase(found);
  return true;
}

Spared Steps::Processes() const {
  Spared pids = errands_;
  for (const auto& [step, keeper] : keepers_) pids.insert(keeper.pid);
  return pids;
}

void Steps::Conclude(const std::string& step, StepResult::Cause cause) {
  StepResult result;
  result.set_step(step);
  result.set_phase(StepResult::ENDED);
  result.set_cause(cause);
  result.set_end_time(ToUnix(WallClock()));
  Note(result);
}

void Steps::Note(const StepResult& result) {
  seen_[result.step()] = result.phase();
  Progress progress;
  *progress.mutable_step() = result;
  // With a full disk, the channel still keeps it for any daemon that comes.
  (void)AppendProgress(folder_, progress);
  if (result.phase() == StepResult::ENDED) daemon_.Publish(progress);
  if (result.phase() == StepResult::FORGOTTEN) daemon_.Forget(result.step());
}

}  // namespace sluice::node
