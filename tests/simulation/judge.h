// The invariants. The judge sees what really happens on the hosts and what is committed, and holds
// the controller's state against both.
#pragma once

#include <map>
#include <set>
#include <string>

#include "ctld/core/state.h"
#include "tests/simulation/world.h"

namespace sluice::simulation {

inline constexpr int kCpusPerNode = 4;
inline constexpr int kMemoryPerNode = 4000;
inline constexpr int kLicenses = 3;

using AttemptId = std::pair<JobId, uint32_t>;

class Judge {
 public:
  explicit Judge(World& world) : world_(world) {}

  // The first invariant that was broken, or nothing.
  const std::string& violation() const { return violation_; }
  void Fail(std::string what);

  void Confirmed(JobId id) { confirmed_.insert(id); }
  void Committed(const core::Changes& changes);
  // Right after a start, and after each turn.
  void CheckRestored(const core::State& state);
  void Check(const core::State& state);
  bool AllDone() const;

  // From before an attempt's first process on a node until after its last.
  void Occupied(AttemptId attempt, const v1::NodeShare& share);
  void Emptied(AttemptId attempt, const std::string& node);
  bool AllEmpty() const;
  void ScriptStarted(AttemptId attempt);
  void ScriptExited(AttemptId attempt, int code) { exits_[attempt] = code; }
  void ToldToEnd(AttemptId attempt);

 private:
  void CheckOutcome(const core::JobRecord& job);
  void CheckUsage(const core::State& state);

  World& world_;
  std::string violation_;
  std::set<JobId> confirmed_;
  std::map<JobId, core::JobRecord> stored_;
  // Each request has a name of its own.
  std::map<std::string, JobId> submissions_;
  // Of the attempts that a requeue has closed.
  std::map<AttemptId, int64_t> past_cpu_seconds_;
  std::map<std::string, std::map<AttemptId, v1::NodeShare>> occupants_;
  std::set<AttemptId> started_;
  std::map<AttemptId, int> exits_;
};

}  // namespace sluice::simulation
