#pragma once

#include <map>
#include <span>
#include <vector>

#include "common/notation/index_set.h"
#include "ctld/sched/shape.h"

namespace sluice::sched {

enum class Preemptible : uint8_t { kNo, kByEnding, kBySuspending };

// The job behind a hold or a place in the plan.
struct Tenant {
  JobId job{};
  Rights rights;
  Preemptible preemptible = Preemptible::kNo;
  Time start;
  uint32_t node_count = 1;
};

// The CPUs and devices behind a Grant. Devices are numbered within their slot.
struct Assignment {
  IndexSet cpus;
  std::map<size_t, IndexSet> devices;
};

// What a job that has started has on one node.
struct Hold {
  enum class State : uint8_t {
    kRunning,
    // On its way out; nothing is gained by preempting it.
    kLeaving,
    // Suspended by an operator: its CPUs are anyone's.
    kSuspended,
    // Suspended by preemption: its CPUs are for jobs of a higher rank only.
    kYielding,
  };

  Tenant tenant;
  Resources taken;
  Assignment assignment;
  // When it is expected to be released.
  Time end;
  State state = State::kRunning;

  bool HasCpus() const { return state == State::kRunning || state == State::kLeaving; }
};

struct Reservation {
  struct Part {
    Resources amount;
    IndexSet cpus;
  };

  ReservationId id{};
  std::vector<Interval> windows;
  // It has these nodes whole, and of the others and of license pools what `parts` says.
  NodeSet nodes;
  std::map<NodeIndex, Part> parts;
  bool maintenance = false;
  // Its jobs may also use what it does not have.
  bool flexible = false;

  bool Overlaps(Interval window) const {
    return std::ranges::any_of(windows, [&](Interval own) { return own.Overlaps(window); });
  }
};

struct Switch {
  NodeSet nodes;
  uint32_t level = 0;
};

// The cluster as it is: its nodes, and what jobs and reservations have of them.
class Ledger {
 public:
  struct Node {
    uint32_t type = 0;
    uint32_t weight = 1;
    // Changes whenever anything below does.
    uint64_t version = 1;
    Resources free;
    // In the order of their ends.
    std::vector<Hold> holds;
    std::vector<const Reservation*> reservations;
    // How many of the holds are of a kind that makes jobs see the node differently.
    uint32_t exclusive_holds = 0;
    uint32_t preemptible_holds = 0;
    uint32_t yielding_holds = 0;
    uint32_t sharing_holds = 0;
    // The parts of each CPU that are in use.
    std::vector<int32_t> cpu_load;
  };

  // Nodes start out unusable. Pool i of `licenses` has the index `nodes.size() + i`.
  Ledger(std::span<const NodeType> nodes, std::span<const int64_t> licenses);
  Ledger(const Ledger&) = delete;

  size_t node_count() const { return node_count_; }
  size_t size() const { return nodes_.size(); }
  const Node& node(NodeIndex index) const { return nodes_[index]; }
  std::span<const NodeType> types() const { return types_; }
  const NodeType& TypeOf(NodeIndex index) const { return types_[nodes_[index].type]; }

  // The nodes that may be given jobs, and the nodes that have some CPU to spare.
  const NodeSet& usable() const { return usable_; }
  const NodeSet& open() const { return open_; }
  // Not usable, but expected back at any moment, so that jobs are planned on them.
  const NodeSet& away() const { return away_; }
  bool has_away() const { return away_count_ > 0; }
  bool all_usable() const { return usable_count_ == node_count_; }
  bool has_preemptible() const { return preemptible_holds_ > 0; }
  const std::map<uint32_t, NodeSet>& by_weight() const { return by_weight_; }
  std::span<const Switch> switches() const { return switches_; }
  std::span<const Reservation> reservations() const { return reservations_; }
  const Reservation* FindReservation(ReservationId id) const;

  void SetUsable(NodeIndex index, bool usable);
  void SetAway(NodeIndex index, bool away);
  void SetWeight(NodeIndex index, uint32_t weight);
  void SetSwitches(std::vector<Switch> switches);
  void SetReservations(std::vector<Reservation> reservations);

  // How many CPUs could each carry `parts` more.
  uint32_t CpusWithRoom(NodeIndex index, int64_t parts) const;

  // Picks CPUs and devices for a grant that fits.
  Assignment Assign(const Grant& grant, ReservationId reservation) const;

  void Add(NodeIndex index, Hold hold);
  // Requires that the job has a hold there.
  Hold Remove(NodeIndex index, JobId job);
  const Hold* Find(NodeIndex index, JobId job) const;

  // Whether the CPUs of a suspended job are free for it again.
  bool CanResume(NodeIndex index, JobId job) const;

 private:
  void Count(NodeIndex index, const Hold& hold, int sign);
  IndexSet AssignCpus(const Grant& grant, ReservationId reservation) const;

  size_t node_count_;
  std::vector<NodeType> types_;
  std::vector<Node> nodes_;
  NodeSet usable_;
  NodeSet open_;
  NodeSet away_;
  size_t usable_count_ = 0;
  size_t away_count_ = 0;
  size_t preemptible_holds_ = 0;
  std::map<uint32_t, NodeSet> by_weight_;
  std::vector<Switch> switches_;
  std::vector<Reservation> reservations_;
};

}  // namespace sluice::sched
