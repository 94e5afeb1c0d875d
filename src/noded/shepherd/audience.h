// Those who follow a step's streams: its srun, and any sattach. The slowest sets the pace.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <optional>

#include "noded/shepherd/caller.h"
#include "noded/shepherd/task_input.h"
#include "noded/shepherd/task_output.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class Audience {
 public:
  Audience(Caller srun, TaskInput& input);

  Caller& srun() { return members_.front().caller; }

  void Admit(Fd socket, const Command::Visitor& visitor, const TaskOutput& output);

  // To all of them.
  void Tell(const FromNode& message);

  // Input goes to the tasks, and whatever else srun says to `hear`. Unless `listening`, srun waits.
  void Watch(Poller& poller, bool listening, const std::function<void(ToNode&)>& hear);

  // Sends what it can, with word of the input that was taken. Not to be called within a Poller's
  // turn.
  void Flush();
  void CheckHosts();

  bool HasRoom() const;
  bool AllGone() const;
  bool HaveAll() const;

 private:
  struct Member {
    Caller caller;
    std::optional<uint32_t> input_rank;
    // Bytes of input.
    uint64_t received = 0;
    std::shared_ptr<uint64_t> taken = std::make_shared<uint64_t>();
    uint64_t acknowledged = 0;
  };

  void TakeInput(Member& member, ToNode& message);

  TaskInput& input_;
  // srun is the first, and stays even when it is gone.
  std::list<Member> members_;
};

}  // namespace sluice::node
