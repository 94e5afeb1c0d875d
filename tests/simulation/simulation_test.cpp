// SIMULATION_SEEDS=FIRST-LAST chooses other seeds, and SIMULATION_TRACE=1 prints all that happens.
#include "tests/simulation/simulation.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "common/notation/index_set.h"

namespace sluice::simulation {
namespace {

TEST(Simulation, NoSeedBreaksAnInvariant) {
  const char* const chosen = std::getenv("SIMULATION_SEEDS");
  const IndexSet seeds = IndexSet::Parse(chosen != nullptr ? chosen : "1-1000", UINT32_MAX).value();
  std::map<std::string, int> tally;
  for (const uint32_t seed : seeds.ToVector()) {
    const Outcome outcome = Simulate(seed);
    EXPECT_EQ(outcome.violation, "") << "SIMULATION_SEEDS=" << seed;
    for (const auto& [what, count] : outcome.tally) tally[what] += count;
  }
  for (const auto& [what, count] : tally) fmt::print("{:9} {}\n", count, what);
  if (chosen != nullptr) return;
  for (const char* what :
       {"confirmed job", "crash before a commit", "crash after a commit", "deposed commit",
        "deposed order", "dropped message", "repeated message", "killed shepherd", "reboot",
        "launch on a full spool", "requeue", "JOB_COMPLETED", "JOB_FAILED", "JOB_CANCELLED",
        "JOB_TIMEOUT", "JOB_NODE_FAIL", "JOB_PREEMPTED"}) {
    EXPECT_GE(tally[what], 100) << what;
  }
}

TEST(Simulation, ASeedReplaysExactly) {
  for (uint64_t seed = 1; seed <= 10; ++seed) {
    const size_t fingerprint = Simulate(seed).fingerprint;
    EXPECT_NE(Simulate(seed + 10).fingerprint, fingerprint);
    EXPECT_EQ(Simulate(seed).fingerprint, fingerprint);
  }
}

TEST(Simulation, CatchesBugsThatArePlanted) {
  constexpr std::pair<Bug, std::string_view> kBugs[] = {
      {Bug::kRepliesBeforeCommit, "lost:"},     {Bug::kOrdersBeforeCommit, "twice:"},
      {Bug::kReceiptsNotStored, "duplicate:"},  {Bug::kUsageNotStored, "usage:"},
      {Bug::kRebootKeepsIncarnation, "twice:"}, {Bug::kCleanBeforeEmpty, "reused:"},
      {Bug::kForgetsBeforeCommit, "twice:"},    {Bug::kEpochNotChecked, "killed:"}};
  for (const auto& [bug, kind] : kBugs) {
    uint64_t seed = 1;
    while (seed <= 1000 && !Simulate(seed, bug).violation.starts_with(kind)) ++seed;
    EXPECT_LE(seed, 1000) << "bug " << static_cast<int>(bug);
    fmt::print("bug {} is caught as {} by seed {}\n", static_cast<int>(bug), kind, seed);
  }
}

}  // namespace
}  // namespace sluice::simulation
