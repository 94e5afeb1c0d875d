// A shepherd's steps: which have been seen, their keepers, and their results.
#pragma once

#include <sys/types.h>

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "common/base/file.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/daemon_channel.h"
#include "noded/shepherd/errands.h"
#include "noded/shepherd/memory_watch.h"
#include "noded/shepherd/poller.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class Steps {
 public:
  // `earlier` is what a dead shepherd had recorded.
  Steps(const std::string& folder, const Plan& plan, DaemonChannel& daemon,
        const std::map<std::string, StepResult>& earlier);

  // For all but `usage`. A step starts at most once. Steps and copies wait until Open, and while
  // the job is suspended.
  void Admit(const Command::Visitor& visitor, Fd socket, Fd step_plan);
  void Open();
  bool AnyWaiting() const { return !waiting_.empty(); }

  void TellUsage(const std::optional<StepProcesses>& batch, const Fd& socket);

  // For polling, of those that run.
  std::map<std::string, StepMemory> Memory() const;
  void KillFor(const std::string& step, const Overrun& overrun);

  // Describes a process that a keeper cannot kill. Empty if there is none.
  std::string Unkillable() const;

  // An empty `step` is all of them.
  void Signal(const std::string& step, int signal);
  void Suspend(bool suspended);
  void End(const Command::EndStep& order);
  void Forget(const std::string& step);

  // The job is ending, so nothing more is admitted. `why` is as in Command.terminate.
  void EndAll(std::string_view why);
  bool AnyKeeper() const { return !keepers_.empty(); }
  // Requires that nothing of the job is left. Steps without a result are lost.
  void GiveUp();

  void Watch(Poller& poller);
  // Whether the dead child was one of Processes.
  bool Bury(pid_t pid);
  // The shepherd's children that are not the script's.
  Spared Processes() const;

 private:
  enum class Door : uint8_t { kNotYet, kOpen, kShut };

  struct Guest {
    Command::Visitor visitor;
    Fd socket;
    Fd step_plan;
  };

  struct Keeper {
    pid_t pid = 0;
    Fd socket;
    std::map<uint32_t, pid_t> tasks;
    int64_t given_memory = 0;
    std::string unkillable;
  };

  void StartWaiting();
  Status StartStep(const Guest& guest);
  Status StartCopy(const Guest& guest);
  void Refuse(const Guest& guest, const Refusal& refusal);
  bool Tell(const std::string& step, const Command& command, int enclosed = -1) const;
  void Hear(const std::string& step, Keeper& keeper);
  void Conclude(const std::string& step, StepResult::Cause cause);
  void Note(const StepResult& result);

  const std::string& folder_;
  const Plan& plan_;
  DaemonChannel& daemon_;
  Door door_ = Door::kNotYet;
  bool suspended_ = false;
  std::deque<Guest> waiting_;
  std::map<std::string, StepResult::Phase> seen_;
  // One may outlast its step, for as long as srun has output to read.
  std::map<std::string, Keeper> keepers_;
  std::set<pid_t> errands_;
};

}  // namespace sluice::node
