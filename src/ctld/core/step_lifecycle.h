// A step runs from its creation until each of its nodes has reported it gone or has been given up.
// Then it leaves its job's record for a row of its own, so that a job of many steps stays small.
#pragma once

#include <string>

#include "ctld/core/state.h"

namespace sluice::core {

using EndStep = v1::NodeOrder::EndStep;

// One that runs, "batch" included.
const v1::Step* FindStep(const JobRecord& job, std::string_view id);

// Sets `nodes`, `tasks` and `tres` from `shares`.
void SumUpShares(const Settings& settings, v1::Step& step);

void BeginStep(State& state, Job& job, v1::Step step, records::StepNotes notes);

// To each node that the step still has. Requires one that BeginStep has begun.
void SendToStep(State& state, const v1::Step& step, const v1::NodeOrder& order);
void OrderEnd(State& state, Job& job, const EndStep& end);

// Returns whether that was the end of a step whose srun has been lost.
bool NoteStepReport(State& state, Job& job, const std::string& node, const v1::StepReport& report);

// The job no longer has the node. If it has `failed`, the steps that were there fail with it.
void TakeNodeFromSteps(State& state, Job& job, const std::string& node, bool failed);

// Repeats what a node that has been away may have missed.
void CatchUpSteps(State& state, const Job& job, const Node& node);

// For a job that is running.
Time NextStepWake(const JobRecord& job);
void WakeSteps(State& state, Job& job);

}  // namespace sluice::core
