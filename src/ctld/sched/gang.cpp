#include "ctld/sched/gang.h"

#include <algorithm>
#include <numeric>

#include "ctld/sched/search.h"

namespace sluice::sched {
namespace {

constexpr int kMaxMoments = 32;

class Seating {
 public:
  // Without `nodes`, the members are to start later.
  Seating(Plan& plan, std::span<const Member> members, const NodeSet* nodes)
      : plan_(plan), members_(members), nodes_(nodes), order_(members.size()) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  // A member with a wide choice may take what another cannot do without, so one that finds no seat
  // gets to choose first.
  std::vector<Seat> At(Time start) {
    next_moment_ = kNever;
    for (size_t round = 0; round < members_.size(); ++round) {
      std::vector<Seat> seats(members_.size());
      const auto unseated = std::ranges::find_if_not(
          order_, [&](size_t member) { return TakeSeat(member, start, seats); });
      for (const Seat& seat : seats) {
        if (seat.entry != nullptr)
          plan_.Remove(seat.entry->rank.job, *seat.entry->request.shape, seat.placement);
      }
      if (unseated == order_.end()) return seats;
      if (unseated == order_.begin()) {
        next_moment_ = earliest_;
        break;
      }
      next_moment_ = std::min(next_moment_, earliest_);
      std::rotate(order_.begin(), unseated, unseated + 1);
    }
    return {};
  }

  // After a failure, the next moment that is worth trying.
  Time next_moment() const { return next_moment_; }

 private:
  bool TakeSeat(size_t member, Time start, std::vector<Seat>& seats) {
    earliest_ = kNever;
    for (Entry* entry : members_[member]) {
      if (nodes_ == nullptr && entry->opportunistic) continue;
      const Shape shape = ShapeBeside(*entry->request.shape, seats);
      const Request request{&shape, entry->request.memory, entry->request.length};
      std::optional<Placement> placement =
          nodes_ != nullptr ? FitNow(plan_, request, *nodes_) : FitEarliest(plan_, request, start);
      if (!placement) continue;
      earliest_ = std::min(earliest_, placement->window.begin);
      if (placement->window.begin != start) continue;
      plan_.Add(entry->rank.job, shape, *placement);
      seats[member] = {entry, *std::move(placement)};
      return true;
    }
    return false;
  }

  // Where CPUs are shared, the plan cannot tell whether two jobs that both have yet to start would
  // each find theirs, so they keep apart.
  Shape ShapeBeside(Shape shape, const std::vector<Seat>& seats) const {
    shape.rights.preempt_rank = 0;
    for (const Seat& seat : seats) {
      for (const Grant& grant : seat.placement.grants) {
        if (shape.layout.jobs_per_cpu > 1 || seat.entry->request.shape->layout.jobs_per_cpu > 1 ||
            plan_.ledger().node(grant.node).sharing_holds > 0) {
          shape.eligible.Remove(grant.node);
        }
      }
    }
    return shape;
  }

  Plan& plan_;
  std::span<const Member> members_;
  const NodeSet* nodes_;
  std::vector<size_t> order_;
  // Of the member that was tried last.
  Time earliest_ = kNever;
  Time next_moment_ = kNever;
};

}  // namespace

std::vector<Seat> FitGangNow(Plan& plan, std::span<const Member> members, const NodeSet& nodes) {
  return Seating(plan, members, &nodes).At(plan.now());
}

std::vector<Seat> FitGangEarliest(Plan& plan, std::span<const Member> members, Time from) {
  Seating seating(plan, members, nullptr);
  for (int tries = 0; tries < kMaxMoments && from != kNever; ++tries) {
    if (std::vector<Seat> seats = seating.At(from); !seats.empty()) return seats;
    from = seating.next_moment();
  }
  return {};
}

}  // namespace sluice::sched
