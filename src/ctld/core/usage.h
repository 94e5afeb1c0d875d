// Counting jobs on their meters, and charging for their time.
//
// Use decays continuously, so what a job is charged does not depend on how often that is done.
// Running jobs are charged together once a period, and each by itself when it stops.
#pragma once

#include "ctld/core/accounting.h"

namespace sluice::core {

// Brings the meters in line with the job. Call it after any change of its state, size or end.
void Recount(State& state, Job& job);

// Decays all use, resets it if its period is over, and charges the running jobs up to now.
void ChargeRunningJobs(State& state);

void RecalculateFairShare(State& state);

// Sets to 0 what the meter's own jobs have used. The totals are right again once the accounts are
// next installed.
void ResetUsage(State& state, Meter& meter);

// A meter's own use in the form in which it is stored.
records::UsageRecord UsageOf(const Accounting& accounting, const Meter& meter);
void AddUsage(const State& state, const records::UsageRecord& record, Meter& meter);

}  // namespace sluice::core
