// A ledger and a planner, with just enough of a controller around them to carry out decisions.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ctld/sched/planner.h"

namespace sluice::sched {

inline constexpr Time kEpoch = FromUnix(1'000'000);
inline constexpr Symbol kGpu = 1;

struct TestPartition {
  std::vector<NodeIndex> nodes;  // Empty for all.
  uint32_t tier = 1;
  Preemptible preemptible = Preemptible::kNo;
};

struct Site {
  std::vector<NodeType> nodes;
  std::vector<int64_t> licenses;
  std::vector<TestPartition> partitions = {{}};
  Policy policy;
};

struct Way {
  uint32_t partition = 0;
  std::vector<NodeIndex> nodes;  // Empty for all of the partition's.
  bool opportunistic = false;
};

struct Ask {
  Layout layout = {.max_nodes = 1};
  Mebibytes memory = 0;
  Duration length = Minutes{60};
  Duration min_length{0};
  uint32_t copies = 1;
  uint32_t priority = 1;
  Rights rights;
  std::vector<NodeIndex> required;
  std::vector<Way> ways = {{}};
};

struct Started {
  JobId id{};
  // The job that was submitted, which for all but the last task of an array is another.
  JobId origin{};
  Shape shape;
  Placement placement;
  Hold::State state = Hold::State::kRunning;
  bool was_suspended = false;
};

class TestCluster : public Dispatcher {
 public:
  explicit TestCluster(Site site);

  NodeSet Nodes(const std::vector<NodeIndex>& members) const;

  JobId Submit(const Ask& ask);
  void Cancel(JobId job);
  void Finish(JobId job);
  void SetReservations(std::vector<Reservation> reservations);
  void SetUsable(NodeIndex node, bool usable);

  // Ends the jobs whose time is up by then, and those that were preempted.
  void AdvanceTo(Time time);

  // Runs the planner until it has nothing to do, and returns how many slices that took.
  int Schedule(uint64_t slice = UINT64_MAX);
  void ResumeYielding();

  void Start(const Entry& entry, const Placement& placement, bool backfilled) override;
  void Preempt(JobId victim, JobId by) override;

  bool IsWaiting(JobId job) const { return waiting_.contains(job); }
  bool IsRunning(JobId job) const;
  Wait WaitOf(JobId job) const;
  // kNever if the job has no place.
  Time PlannedStart(JobId job) const;
  std::vector<NodeIndex> NodesOf(JobId job) const;

  const Site site;
  Ledger ledger;
  Planner planner;
  Time now = kEpoch;
  std::map<JobId, Started> running;
  std::vector<JobId> victims;
  // Every start and preemption, in words.
  std::vector<std::string> journal;
  // Sees a job before it is in the ledger.
  std::function<void(const Entry&, const Started&)> on_start;

 private:
  Policy FullPolicy() const;
  void SetState(Started& job, Hold::State state);

  std::set<Shape> shapes_;
  std::map<JobId, std::vector<Rank>> waiting_;
  uint32_t last_job_ = 0;
  uint32_t last_task_ = 1'000'000;
};

// "+0..+600 n0:2 n3:1": seconds since kEpoch, and the CPUs on each node.
std::string Describe(const Placement& placement);

}  // namespace sluice::sched
