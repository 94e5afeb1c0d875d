#pragma once

#include <map>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ctld/sched/plan.h"
#include "ctld/sched/queue.h"

namespace sluice::sched {

struct Policy {
  // How many jobs in each partition get a place in the plan.
  uint32_t reserve_depth = 500;
  // If not, a job that cannot start closes its partition's nodes to all behind it.
  bool backfill = true;
  // The jobs without a place are tried shortest first, and not in the order of the queue.
  bool shortest_first = false;
  std::vector<NodeSet> partitions;
};

inline constexpr uint32_t kMaxPlacesPerArray = 20;

// Carries out what the planner decides.
class Dispatcher {
 public:
  virtual ~Dispatcher() = default;

  // Must put the job into the ledger, and take its entries out of the queue or, for an array,
  // lower their `copies`.
  virtual void Start(const Entry& entry, const Placement& placement, bool backfilled) = 0;

  // Must change the victim's holds to leaving or yielding.
  virtual void Preempt(JobId victim, JobId by) = 0;
};

// Why a job could not start even if no other job were running; kResources if it could.
Wait Obstacle(const Ledger& ledger, const Request& request, Time now);

// Walks the queue, and gives each job one of three answers: start, a place in the plan, or wait.
class Planner {
 public:
  struct Place {
    Rank rank;
    const Shape* shape = nullptr;
    Placement placement;
  };
  using Places = std::unordered_map<JobId, std::vector<Place>>;

  Planner(const Ledger& ledger, Policy policy);

  // When a job's entries are removed, Withdraw must be called. Its shapes must stay until then,
  // and ForgetShape be called before one goes.
  Queue& queue() { return queue_; }
  const Queue& queue() const { return queue_; }
  void Withdraw(JobId job);
  void ForgetShape(const Shape* shape) { lessons_.erase(shape); }

  // Something was freed, or a job left the queue without starting: the next pass starts afresh.
  void Invalidate() { stale_ = true; }

  bool HasWork() const { return stale_ || !finished_ || queue_.HasArrivals(); }

  // Goes on with the pass, or begins one, for about `work` looks at a node or a job.
  void Run(Time now, Dispatcher& dispatcher, uint64_t work);

  // From the latest pass that got as far as the job. Null if it has none.
  const Place* PlaceOf(JobId job) const;
  const Places& places() const { return finished_ ? places_ : previous_places_; }
  bool IsClaimed(NodeIndex node) const { return !plan_.claims(node).empty(); }

  // The plan as a job of this rank finds it.
  Plan PlanBefore(const Rank& rank, Time now) const;

 private:
  // Sizes of one shape for which something is known, and thereby for all larger ones.
  class Frontier {
   public:
    bool Covers(Mebibytes memory, Duration length) const;
    void Add(Mebibytes memory, Duration length);

   private:
    std::vector<std::pair<Mebibytes, Duration>> corners_;
  };

  // Free resources only shrink during a pass, so a failure holds until its end.
  struct Lessons {
    Frontier cannot_start;
    Frontier cannot_be_placed;
    struct Range {
      Frontier from;
      Frontier up_to;  // By negated sizes.
    };
    std::map<Wait, Range> obstacles;
  };

  void Restart();
  void Examine(Entry& entry, Dispatcher& dispatcher);
  void StartCopies(Entry& entry, Dispatcher& dispatcher);
  std::optional<Placement> TryStart(const Entry& entry);
  bool TryPreempt(const Entry& entry, Dispatcher& dispatcher);
  Wait Diagnose(const Entry& entry, Lessons& lessons);
  void Reserve(const Entry& entry, Lessons& lessons);
  void AddPlace(const Entry& entry, Placement placement);

  const Ledger& ledger_;
  Policy policy_;
  Queue queue_;
  Plan plan_;
  bool stale_ = true;

  // The state of the pass.
  bool finished_ = true;
  size_t cursor_ = 0;
  // With `shortest_first`: the positions of the entries that are left for the end, shortest last.
  std::vector<size_t> deferred_;
  bool deferred_sorted_ = true;
  NodeSet unclosed_;
  std::vector<uint32_t> placed_;
  std::vector<bool> blocked_;
  std::unordered_map<const Shape*, Lessons> lessons_;
  Places places_;
  Places previous_places_;
};

}  // namespace sluice::sched
