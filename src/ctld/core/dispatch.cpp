#include "ctld/core/dispatch.h"

#include <ranges>

#include "ctld/core/het_job.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/limits.h"
#include "ctld/core/orders.h"
#include "ctld/core/roster.h"

namespace sluice::core {
namespace {

class JobStarter : public sched::Dispatcher {
 public:
  explicit JobStarter(State& state) : state_(state) {}

  void Start(const sched::Entry& entry, const sched::Placement& placement,
             bool backfilled) override {
    Job& record = state_.jobs.at(entry.rank.job);
    Job& job = record.status.array().has_task_ids()
                   ? SplitTask(state_, record, record.tasks.first())
                   : record;
    if (&job != &record) {
      for (const Bid& bid : record.bids) --state_.planner->queue().Find(bid.rank)->copies;
    }
    StartJob(state_, job, *entry.request.shape, placement, backfilled);
    SendLaunches(state_, job, 0, job.status.shares_size());
  }

  std::vector<sched::Member> GangOf(const sched::Entry& entry) override {
    const Job& job = state_.jobs.at(entry.rank.job);
    if (MissingComponent(state_, job) != nullptr) return {};
    std::vector<sched::Member> members;
    for (const JobId id : ComponentsOf(state_, job)) {
      sched::Member member;
      for (const Bid& bid : state_.jobs.at(id).bids)
        member.push_back(state_.planner->queue().Find(bid.rank));
      if (!member.empty()) members.push_back(std::move(member));
    }
    return members;
  }

  void StartGang(std::span<const sched::Seat> seats, bool backfilled) override {
    std::vector<const Job*> jobs;
    for (const sched::Seat& seat : seats) {
      Job& job = state_.jobs.at(seat.entry->rank.job);
      StartJob(state_, job, *seat.entry->request.shape, seat.placement, backfilled);
      jobs.push_back(&job);
    }
    // The script is told of all the components, and its first step should find them in place.
    for (const Job* job : std::views::reverse(jobs))
      SendLaunches(state_, *job, 0, job->status.shares_size());
  }

  sched::Entry* OverLimitTogether(std::span<const sched::Seat> seats) override {
    std::vector<sched::Entry*> entries;
    std::vector<Claimant> claimants;
    for (const sched::Seat& seat : seats) {
      if (!seat.entry->limited) continue;
      entries.push_back(seat.entry);
      claimants.push_back({BidOf(*seat.entry).regime, NeedWith(*seat.entry, seat.placement)});
    }
    for (size_t i = 0; i < entries.size(); ++i) {
      if (const auto excess = ExcessWithOthers(state_, claimants[i], claimants)) {
        BidOf(*entries[i]).excess = *excess;
        return entries[i];
      }
    }
    return nullptr;
  }

  void Preempt(JobId victim, JobId by) override {
    Job& job = state_.jobs.at(victim);
    state_.Log("job {} preempts job {}", Label(state_.jobs.at(by)), Label(job));
    PreemptJob(state_, job);
  }

  Verdict Admits(const sched::Entry& entry, const sched::Placement* placement) override {
    Bid& bid = BidOf(entry);
    const Need placed = placement != nullptr ? NeedWith(entry, *placement) : Need{};
    if (const auto excess =
            ExcessNow(state_, *bid.regime, placement != nullptr ? placed : *bid.need)) {
      bid.excess = *excess;
      return Verdict::kOverLimit;
    }
    return placement == nullptr || LeavesRoom(*bid.regime, placed, entry.rank) ? Verdict::kAdmitted
                                                                               : Verdict::kYields;
  }

  std::optional<NodeSet> NodesWithinLimits(const sched::Entry& entry) override {
    return core::NodesWithinLimits(state_, *BidOf(entry).regime);
  }

  bool MayHavePlace(const sched::Entry& entry) override {
    const Bid& bid = BidOf(entry);
    return LeavesRoom(*bid.regime, *bid.need, entry.rank);
  }

  void Placed(const sched::Entry& entry, const sched::Placement& placement) override {
    NotePlace(state_, *BidOf(entry).regime, NeedWith(entry, placement), entry.rank);
  }

  void ForgetPlaces() override { core::ForgetPlaces(state_); }

 private:
  Bid& BidOf(const sched::Entry& entry) {
    return state_.jobs.at(entry.rank.job).bids.at(entry.rank.alternative);
  }

  Need NeedWith(const sched::Entry& entry, const sched::Placement& placement) const {
    return NeedOf(state_, state_.jobs.at(entry.rank.job).spec->licenses(),
                  state_.inventory.partitions[entry.request.shape->partition], placement);
  }

  State& state_;
};

}  // namespace

void RunPlanner(State& state, uint64_t work) {
  JobStarter starter(state);
  state.planner->Run(state.now, starter, work);
  state.last_pass = state.now;
}

}  // namespace sluice::core
