// FitEarliest of search.h.
#include <utility>

#include "ctld/sched/outlook.h"
#include "ctld/sched/search.h"
#include "ctld/sched/selection.h"

namespace sluice::sched {
namespace {

// The first moment from `from` on at which the job's reservation, if it is bound by one, is open.
Time EarliestInReservation(const Ledger& ledger, const Rights& rights, Time from) {
  const Reservation* own = ledger.FindReservation(rights.reservation);
  if (own == nullptr || own->flexible) return from;
  Time earliest = kNever;
  for (const Interval window : own->windows) {
    if (from < window.end) earliest = std::min(earliest, std::max(from, window.begin));
  }
  return earliest;
}

// Moves a start time forward through the moments at which some node gains room. Rooms that shrink
// on the way are noticed only when the job seems to fit, since until then that cannot matter.
class Sweep {
 public:
  Sweep(Plan& plan, const Request& request, Time from, Outlook& outlook)
      : plan_(plan),
        ledger_(plan.ledger()),
        request_(request),
        demand_(request, ledger_.types()),
        from_(from),
        tally_(demand_),
        unseen_(outlook.Prospects(plan, request, demand_)) {}

  std::optional<Placement> Run() {
    from_ = QuotasMet();
    candidates_.reserve(std::min(unseen_.size(), 2 * kLeastBatch));
    gains_.reserve(candidates_.capacity());
    for (Time start = NextStart(); start != kNever; start = NextStart()) {
      while (!gains_.empty() && gains_.front().time <= start) Update(PopGain(), start);
      if (!tally_.Enough() || !WorthATry()) continue;
      for (const uint32_t index : shrinking_) {
        if (candidates_[index].updated != start) Update(index, start);
      }
      if (!tally_.Enough()) continue;
      if (std::optional<Placement> placement = PlaceAt(start)) return placement;
      ++misses_;
      gains_since_miss_ = 0;
    }
    return std::nullopt;
  }

 private:
  static constexpr size_t kLeastBatch = 64;

  struct Candidate {
    NodeIndex node;
    uint32_t type;
    // The plan does not change meanwhile, and is viewed with no other rights.
    const Timeline* view;
    bool awaits_gain = true;
    bool listed = false;
    Time updated = kAlways;
    std::optional<Room> room;
  };
  struct Gain {
    Time time;
    uint32_t candidate;
    bool operator<(const Gain& other) const { return time > other.time; }
  };

  const Timeline& View(NodeIndex node) {
    return plan_.View(node, request_.shape->rights, Reach::kPreemptible);
  }

  bool MayShrink(NodeIndex node) const {
    return !plan_.claims(node).empty() || !ledger_.node(node).reservations.empty();
  }

  // When the node first has room for some of the job.
  Time FirstRoom(const Timeline& view, uint32_t type) const {
    return view.EarliestFit(*demand_.Floor(type), request_.length, from_);
  }

  // No earlier than this can the job have the nodes that it names.
  Time QuotasMet() {
    Time earliest = from_;
    for (const Quota& quota : request_.shape->quotas) {
      std::vector<Time> times;
      for (const Prospect& prospect : unseen_) {
        if (quota.nodes.Contains(prospect.node)) {
          times.push_back(FirstRoom(View(prospect.node), ledger_.node(prospect.node).type));
        }
      }
      if (times.size() < quota.count) return kNever;
      std::ranges::sort(times);
      if (quota.count > 0) earliest = std::max(earliest, times[quota.count - 1]);
    }
    return earliest;
  }

  // The next gain, put off until the job's licenses and reservation allow a start.
  Time NextStart() {
    while (from_ != kNever) {
      Time start = gains_.empty() ? kNever : gains_.front().time;
      for (Time before = kAlways; start != before && start != kNever;) {
        before = EarliestInReservation(ledger_, request_.shape->rights, start);
        start = before == kNever ? kNever : EarliestLicenses(plan_, request_, before);
      }
      if (start <= horizon_) return start;
      LookFurther();
    }
    return kNever;
  }

  // Most jobs start long before most nodes have room, so nodes become candidates in a few batches.
  void LookFurther() {
    horizon_ = HorizonFor(std::max({kLeastBatch, size_t{demand_.min_nodes()} * 3,
                                    size_t{demand_.total().tasks} / 8, candidates_.size() * 2}));
    std::erase_if(unseen_, [&](const Prospect& prospect) {
      if (prospect.not_before > horizon_) return false;
      const uint32_t type = ledger_.node(prospect.node).type;
      const Timeline& view = View(prospect.node);
      if (const Time time = FirstRoom(view, type); time != kNever) {
        gains_.push_back({time, static_cast<uint32_t>(candidates_.size())});
        candidates_.push_back({prospect.node, type, &view});
      }
      return true;
    });
    if (unseen_.empty()) horizon_ = kNever;
    std::make_heap(gains_.begin(), gains_.end());
  }

  // By when about `count` more nodes may have room, to judge by a sample.
  Time HorizonFor(size_t count) const {
    constexpr size_t kStride = 31;
    if (count >= unseen_.size()) return kNever;
    std::vector<Time> sample;
    for (size_t i = 0; i < unseen_.size(); i += kStride) sample.push_back(unseen_[i].not_before);
    const auto nth = sample.begin() + static_cast<ptrdiff_t>(count / kStride);
    std::ranges::nth_element(sample, nth);
    return *nth;
  }

  // A job that needs its nodes side by side or under few switches can miss at thousands of moments.
  // After the first few it takes longer strides, and may be planned somewhat late.
  bool WorthATry() const {
    constexpr size_t kExactTries = 32;
    return misses_ < kExactTries || gains_.empty() || gains_since_miss_ >= offering_.size() / 8;
  }

  uint32_t PopGain() {
    std::pop_heap(gains_.begin(), gains_.end());
    const uint32_t candidate = gains_.back().candidate;
    gains_.pop_back();
    ++gains_since_miss_;
    candidates_[candidate].awaits_gain = false;
    return candidate;
  }

  void Update(uint32_t index, Time start) {
    Candidate& candidate = candidates_[index];
    const Timeline& view = *candidate.view;
    const uint32_t type = candidate.type;
    plan_.Spend(1);
    if (candidate.room) tally_.Remove(*candidate.room);
    candidate.room = demand_.RoomIn(type, view.FreeThroughout({start, start + request_.length}));
    candidate.updated = start;
    if (candidate.room) {
      tally_.Add(*candidate.room);
      if (!std::exchange(candidate.listed, true)) {
        offering_.push_back(index);
        if (MayShrink(candidate.node)) shrinking_.push_back(index);
      }
    }
    if (candidate.awaits_gain || candidate.room == demand_.most()) return;
    Time next = view.NextChange(start);
    if (next != kNever) next = view.EarliestFit(*demand_.Floor(type), request_.length, next);
    if (next == kNever) return;
    candidate.awaits_gain = true;
    gains_.push_back({next, index});
    std::push_heap(gains_.begin(), gains_.end());
  }

  std::optional<Placement> PlaceAt(Time start) {
    std::vector<Offer> offers;
    offers.reserve(offering_.size());
    for (const uint32_t index : offering_) {
      const Candidate& candidate = candidates_[index];
      if (!candidate.room) continue;
      const NodeIndex node = candidate.node;
      const Time since = candidate.view->FitsSince(*demand_.Floor(candidate.type), start);
      offers.push_back({node, *candidate.room, ledger_.node(node).weight,
                        -ToUnix(std::max(since, plan_.now()))});
    }
    const Interval window{start, start + request_.length};
    return Select(ledger_, *request_.shape, demand_, offers, window,
                  [&](NodeIndex node) { return View(node).FreeThroughout(window); });
  }

  Plan& plan_;
  const Ledger& ledger_;
  const Request& request_;
  const Demand demand_;
  Time from_;
  Tally tally_;
  // None of these has room up to `horizon_`.
  std::vector<Prospect> unseen_;
  Time horizon_ = kAlways;
  std::vector<Candidate> candidates_;
  std::vector<uint32_t> offering_;
  std::vector<uint32_t> shrinking_;  // Those of `offering_` that may lose room.
  std::vector<Gain> gains_;          // A heap, earliest first.
  size_t misses_ = 0;
  size_t gains_since_miss_ = 0;
};

}  // namespace

std::optional<Placement> FitEarliest(Plan& plan, const Request& request, Time from) {
  Outlook outlook;
  return FitEarliest(plan, request, from, outlook);
}

std::optional<Placement> FitEarliest(Plan& plan, const Request& request, Time from,
                                     Outlook& outlook) {
  return Sweep(plan, request, from, outlook).Run();
}

}  // namespace sluice::sched
