#pragma once

#include <set>
#include <span>
#include <vector>

#include "ctld/sched/ledger.h"
#include "ctld/sched/timeline.h"

namespace sluice::sched {

// Which jobs of a lower rank a job counts as out of its way. Each level includes those before it.
enum class Reach : uint8_t { kYielding, kLeaving, kPreemptible };

// A waiting job's place on one node.
struct Claim {
  JobId job{};
  Rights rights;
  Resources taken;
  Interval window;
};

// What a job with `rights` gains from a hold, at the given reach.
Resources Gain(const Hold& hold, const Rights& rights, Reach reach);

// Whether two jobs must not be on a node together, because one wants it for its user alone.
inline bool Clash(const Rights& a, const Rights& b) {
  return (a.exclusive_user || b.exclusive_user) && a.user != b.user;
}

// Whether a reservation that has a node whole keeps a job with `rights` off it.
bool Bars(const Ledger& ledger, const Reservation& reservation, const Rights& rights);

// The future of every node: the ledger's holds and reservations, and the places of waiting jobs.
// It follows changes in the ledger by itself.
class Plan {
 public:
  explicit Plan(const Ledger& ledger) : ledger_(ledger), nodes_(ledger.size()) {}

  const Ledger& ledger() const { return ledger_; }

  // A hold that is past its end is expected to end a second from now.
  Time now() const { return now_; }
  void set_now(Time now) { now_ = now; }

  void Add(JobId job, const Shape& shape, const Placement& placement);
  void Remove(JobId job, const Shape& shape, const Placement& placement);
  void Clear();

  // Whether anything that is free now could stop being so.
  bool HasFuture() const { return !claimed_.empty() || !ledger_.reservations().empty(); }
  std::span<const Claim> claims(NodeIndex node) const { return nodes_[node].claims; }

  // What is free on a node for a job with these rights. It is valid until the next call that
  // concerns the same node.
  const Timeline& View(NodeIndex node, const Rights& rights, Reach reach);

  // The same once `victims` are preempted and the jobs that are leaving have left. It is valid
  // until the next call of this function.
  const Timeline& ViewWithout(NodeIndex node, const Rights& rights, const std::set<JobId>& victims);

  // Counts the looks at a node or a job, as a measure of work done. A view is one.
  uint64_t work() const { return work_; }
  void Spend(uint64_t work) { work_ += work; }

 private:
  struct CachedView {
    Timeline timeline;
    uint64_t version = 0;
    Time valid_until;
  };

  struct Node {
    // Most jobs see a node alike, and of the others the latest one's view is kept.
    CachedView common;
    std::vector<Claim> claims;
    uint32_t exclusive_claims = 0;
    Reach special_reach = Reach::kYielding;
    Rights special_rights;
    CachedView special;
  };

  void AddClaim(NodeIndex index, const Claim& claim);
  // Both take from `kept_` what each hold of the node keeps from the job.
  void Build(NodeIndex index, const Rights& rights, Timeline& timeline) const;
  void ApplyPart(NodeIndex index, const Reservation& reservation, const Rights& rights,
                 Timeline& timeline) const;
  Interval Lifetime(const Hold& hold) const {
    return {kAlways, std::max(hold.end, now_ + Duration{1})};
  }

  const Ledger& ledger_;
  std::vector<Node> nodes_;
  std::vector<NodeIndex> claimed_;
  std::vector<Resources> kept_;
  Timeline scratch_;
  Time now_;
  uint64_t work_ = 0;
};

}  // namespace sluice::sched
