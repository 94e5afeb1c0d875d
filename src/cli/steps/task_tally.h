// How the tasks of a step have ended, and Slurm's words for it.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "cli/steps/step_layout.h"
#include "common/notation/index_set.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::cli {

v1::ExitStatus ExitOf(int wait_status);

// As a shell gives it: 128 and the signal, or the code.
int ShellStatus(const v1::ExitStatus& exit);

class TaskTally {
 public:
  explicit TaskTally(const StepLayout& layout);

  // Returns whether the task has failed.
  bool Record(size_t part, const node::FromNode::TaskExit& exit);
  // Those of the part that were still running will not be heard of.
  void Lose(size_t part);

  // A line for each node and status among the failures since the last call.
  std::vector<std::string> TakeFailures();
  // "StepId=5.0 tasks 0-1: running", and the like for those that are not.
  std::vector<std::string> Status() const;

  bool any_running() const { return !running_.empty(); }
  // Of the task with the highest ShellStatus.
  const v1::ExitStatus& worst() const { return worst_; }
  // Whether SIGTERM or SIGKILL has ended a task.
  bool any_forced() const { return any_forced_; }

 private:
  const StepLayout& layout_;
  IndexSet running_;
  IndexSet exited_;
  IndexSet failed_;
  IndexSet lost_;
  // By part, and by how they ended.
  std::map<std::pair<size_t, std::string>, IndexSet> untold_;
  v1::ExitStatus worst_;
  bool any_forced_ = false;
};

}  // namespace sluice::cli
