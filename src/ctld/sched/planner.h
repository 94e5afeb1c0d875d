#pragma once

#include <memory>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "ctld/sched/gang.h"

namespace sluice::sched {

class Lessons;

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

  // For an entry `in_gang`: all that start with it, or none while one of them is not in the queue.
  virtual std::vector<Member> GangOf(const Entry& /*entry*/) { return {}; }
  // As Start, for all of them.
  virtual void StartGang(std::span<const Seat> /*seats*/, bool /*backfilled*/) {}
  // The member that would be over a limit if they all started, though each is admitted by itself.
  virtual Entry* OverLimitTogether(std::span<const Seat> /*seats*/) { return nullptr; }

  // The rest concern limits on groups of jobs, and only entries that are `limited`.
  enum class Verdict : uint8_t {
    kAdmitted,
    kOverLimit,
    // It would take what a limit has left for a job that has a place.
    kYields,
  };
  // Without a placement, goes by the least that the job could take.
  virtual Verdict Admits(const Entry& /*entry*/, const Placement* /*placement*/) {
    return Verdict::kAdmitted;
  }
  // Where to try again if a placement has too many nodes.
  virtual std::optional<NodeSet> NodesWithinLimits(const Entry& /*entry*/) { return std::nullopt; }
  // Whether the places so far leave anything of its limits for it.
  virtual bool MayHavePlace(const Entry& /*entry*/) { return true; }
  virtual void Placed(const Entry& /*entry*/, const Placement& /*placement*/) {}
  virtual void ForgetPlaces() {}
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
  Planner(const Planner&) = delete;
  ~Planner();

  // When a job's entries are removed, Withdraw must be called. Its shapes must stay until then,
  // and ForgetShape be called before one goes.
  Queue& queue() { return queue_; }
  const Queue& queue() const { return queue_; }
  void Withdraw(JobId job);
  void ForgetShape(const Shape* shape);

  // Something was freed, a reservation began or ended, or a job left the queue without starting:
  // the next pass starts afresh.
  void Invalidate() { stale_ = true; }

  bool HasWork() const { return stale_ || !finished_ || queue_.HasArrivals(); }

  // Goes on with the pass, or begins one, for about `work` looks at a node or a job.
  void Run(Time now, Dispatcher& dispatcher, uint64_t work);

  // From the latest pass that got as far as the job. Null if it has none.
  const Place* PlaceOf(JobId job) const;
  const Places& places() const { return replanning_ ? previous_places_ : places_; }
  bool IsClaimed(NodeIndex node) const { return !plan_.claims(node).empty(); }

  // The plan as a job of this rank finds it.
  Plan PlanBefore(const Rank& rank, Time now) const;

 private:
  void Restart();
  bool OutOfWork() const { return plan_.work() >= work_limit_; }

  // These three return false if the slice ends first, and are then called again.
  bool Examine(Entry& entry, Dispatcher& dispatcher);
  bool StartSomehow(Entry& entry, Dispatcher& dispatcher);
  bool StartCopies(Entry& entry, Dispatcher& dispatcher);

  void ExamineGang(const Entry& entry, Dispatcher& dispatcher);
  bool AreAdmitted(std::span<Seat> seats, Dispatcher& dispatcher);

  // These three return whether the job got a place. It must be earlier than `to_beat`.
  bool PlanAhead(Entry& entry, Time to_beat, Dispatcher& dispatcher);
  bool Preempt(Entry& entry, Dispatcher& dispatcher);
  bool Reserve(Entry& entry, Time to_beat, Dispatcher& dispatcher);

  // If it is over a limit, its `wait` then says so.
  bool IsAdmitted(Entry& entry, const Placement* placement, Dispatcher& dispatcher);

  Wait Diagnose(const Entry& entry);
  // For an entry that lacks resources: whether it is the first in its partition that does.
  Wait Block(uint32_t partition);
  void AddPlace(Place place);
  std::vector<Place> LiftPlaces(JobId job);

  const Ledger& ledger_;
  Policy policy_;
  Queue queue_;
  Plan plan_;
  bool stale_ = true;

  // The state of the pass.
  bool finished_ = true;
  bool replanning_ = false;
  size_t cursor_ = 0;
  uint64_t work_limit_ = 0;
  // From then on the plan has a start in it that did not happen.
  Time outdated_ = kNever;
  // With `shortest_first`: the positions of the entries that are left for the end, shortest last.
  std::vector<size_t> deferred_;
  bool deferred_sorted_ = true;
  NodeSet unclosed_;
  std::vector<uint32_t> placed_;
  std::unordered_map<JobId, uint32_t> placed_of_array_;
  std::vector<bool> blocked_;
  // The first member of each gang that has had its turn.
  std::unordered_set<JobId> gangs_examined_;
  std::unique_ptr<Lessons> lessons_;
  Places places_;
  Places previous_places_;
};

}  // namespace sluice::sched
