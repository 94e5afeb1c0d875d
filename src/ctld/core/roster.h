// The table of jobs, and the indexes that follow from their states.
#pragma once

#include <string_view>

#include "ctld/core/state.h"

namespace sluice::core {

// Enters a new or restored job.
Job& Enroll(State& state, JobRecord record);

// Drops a job that is done.
void Purge(State& state, Job& job);

// Keeps the indexes right across a change of the job's state, name or array tasks.
class Relisting {
 public:
  Relisting(State& state, Job& job);
  Relisting(const Relisting&) = delete;
  ~Relisting();

 private:
  State& state_;
  Job& job_;
};

// Reads --array into the status of a new job.
Status ParseArray(const Settings& settings, std::string_view text, v1::ArrayStatus& array);

// Gives some of a record's tasks a record of their own, with a new id and not yet in the queue. If
// they are all that it has, the record itself is theirs. Requires that `tasks` are among its own.
Job& SplitTasks(State& state, Job& job, const IndexSet& tasks);
Job& SplitTask(State& state, Job& job, uint32_t task);

}  // namespace sluice::core
