// Gives each task of a step its three streams, as the step's plan routes them.
#pragma once

#include <deque>
#include <vector>

#include "noded/shepherd/plumbing.h"
#include "noded/shepherd/task_input.h"
#include "noded/shepherd/task_output.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class StepStreams {
 public:
  explicit StepStreams(const StepPlan& step) : step_(step), tasks_(step.tasks_size()) {}

  // Makes those that lead to srun.
  Status Connect(const Plan::Owner& owner, TaskInput& input, TaskOutput& output);

  // The others come from the scribe, one packet at a time.
  bool NeedsFiles() const { return !files_.empty(); }
  Status TakeFile(int scribe);

  // The task's own ends, which the keeper closes once the task has them.
  TaskStreams& Of(int index) { return tasks_[index]; }

  // The keeper's end of the --pty terminal, if that is here.
  const Fd& terminal() const { return terminal_; }

 private:
  struct Place {
    int index;
    int number;
  };

  Status ConnectTerminal(const Plan::Owner& owner, int index, TaskInput& input, TaskOutput& output);

  const StepPlan& step_;
  std::vector<TaskStreams> tasks_;
  std::deque<Place> files_;
  Fd terminal_;
};

}  // namespace sluice::node
