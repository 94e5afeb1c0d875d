// Jobs that wait for other jobs.
#pragma once

#include <string_view>
#include <vector>

#include "ctld/core/state.h"

namespace sluice::core {

// The jobs that a dependency names and that have left the queue. Their fates must be put into
// `state.precedents` before it can be read.
std::vector<JobId> MissingPrecedents(const State& state, std::string_view dependency);

// Reads `text` into the conditions of `job`, as yet unjudged.
Status SetDependency(const State& state, std::string_view text, JobRecord& job);

records::Condition::Verdict VerdictOf(const records::JobNotes& notes);

// Brings the verdicts of a pending job up to date, and has it judged again when one could change.
void Judge(State& state, Job& job);

// The tasks of a pending record whose counterparts under aftercorr have ended, and that therefore
// have a verdict of their own.
IndexSet TasksToJudgeApart(const State& state, const Job& job);

// Has the jobs that wait for this one judged again, since it has started, ended or been renamed.
void WakeDependents(State& state, const JobRecord& job);

// To be called for every job that is not done. A user's jobs are listed by name from their first
// `singleton` on, since the list takes memory that most queues have no use for.
void AddNamesake(State& state, const JobRecord& job);
void RemoveNamesake(State& state, const JobRecord& job);
// Itself among them.
const std::set<JobId>& NamesakesOf(const State& state, const JobRecord& singleton);

}  // namespace sluice::core
