#include "ctld/sched/outlook.h"

#include <utility>

namespace sluice::sched {
namespace {

// Rung r is about having r sixteenths of the node free, and rung 0 about having any of it.
constexpr int64_t kTopRung = 16;
constexpr size_t kDimensions = Resources::kGres;
// Making the digest costs about as much as planning this many jobs without it.
constexpr uint32_t kUsesToPayOff = 8;
constexpr int32_t kFar = INT32_MAX;

// -1 for nothing.
int64_t RungOf(int64_t amount, int64_t capacity) {
  return amount <= 0 || capacity <= 0 ? -1 : std::min(amount * kTopRung / capacity, kTopRung);
}

bool DependsOnUser(const Plan& plan, NodeIndex node) {
  return plan.ledger().node(node).exclusive_holds > 0 ||
         std::ranges::any_of(plan.claims(node),
                             [](const Claim& claim) { return claim.rights.exclusive_user; });
}

// Without a digest: when enough CPUs come free on the node, to go by its running jobs alone.
Time CpusFreeFrom(const Ledger::Node& node, const Resources& floor, const Rights& rights) {
  Time time = kAlways;
  if (rights.preempt_rank > 0 && node.preemptible_holds > 0) return time;
  int64_t missing = floor[Resources::kCpuParts] - node.free[Resources::kCpuParts];
  for (auto hold = node.holds.begin(); missing > 0 && hold != node.holds.end(); ++hold) {
    missing -= hold->taken[Resources::kCpuParts];
    time = hold->end;
  }
  return time;
}

}  // namespace

void Outlook::Reset() {
  uses_ = 0;
  origin_ = {};
  versions_.clear();
}

void Outlook::Touch(const Placement& placement) {
  if (versions_.empty()) return;
  for (const Grant& grant : placement.grants) versions_[grant.node] = 0;
}

Outlook::Spells* Outlook::Rung(size_t dimension, int64_t rung) {
  return &spells_[(dimension * (kTopRung + 1) + rung) * versions_.size()];
}

int32_t Outlook::Offset(Time time) const {
  return static_cast<int32_t>(std::clamp<int64_t>((time - origin_).count(), 0, kFar));
}

void Outlook::Digest(Plan& plan, NodeIndex node) {
  versions_[node] = plan.ledger().node(node).version;
  const Resources capacity = plan.ledger().TypeOf(node).Capacity();
  const Timeline& view = plan.View(node, rights_, Reach::kPreemptible);
  const bool says_nothing = DependsOnUser(plan, node);

  std::array<std::array<Spells, kTopRung + 1>, kDimensions> spells;
  for (auto& rungs : spells) rungs.fill({kFar, kFar, 0});
  std::array<int64_t, kDimensions> reached{-1, -1};
  for (Time time = origin_; time != kNever; time = view.NextChange(time)) {
    const Resources free = says_nothing ? capacity : view.FreeThroughout({time, time});
    const int32_t offset = Offset(time);
    for (size_t i = 0; i < kDimensions; ++i) {
      const int64_t rung = RungOf(free[i], capacity[i]);
      while (reached[i] < rung) {
        Spells& begun = spells[i][++reached[i]];
        begun.first = std::min(begun.first, offset);
        begun.last = offset;
      }
      while (reached[i] > rung) {
        Spells& ended = spells[i][reached[i]--];
        ended.longest_other =
            offset == kFar ? kFar : std::max(ended.longest_other, offset - ended.last);
        ended.last = kFar;
      }
    }
  }
  for (size_t i = 0; i < kDimensions; ++i) {
    for (int64_t rung = 0; rung <= kTopRung; ++rung) Rung(i, rung)[node] = spells[i][rung];
  }
}

std::vector<Prospect> Outlook::Prospects(Plan& plan, const Request& request, const Demand& demand) {
  const Ledger& ledger = plan.ledger();
  Rights rights = request.shape->rights;
  rights.user = 0;
  rights.exclusive_user = false;
  rights.preempt_group = Rights{}.preempt_group;
  if (std::exchange(rights_, rights) != rights || plan.now() < origin_) Reset();
  if (++uses_ == kUsesToPayOff) {
    origin_ = plan.now();
    versions_.assign(ledger.node_count(), 0);
    spells_.resize(kDimensions * (kTopRung + 1) * ledger.node_count());
  }

  // For each type of node, the rungs that the job needs.
  std::vector<std::array<const Spells*, kDimensions>> needed(ledger.types().size());
  for (uint32_t type = 0; type < needed.size() && !versions_.empty(); ++type) {
    const Resources* floor = demand.Floor(type);
    for (size_t i = 0; i < kDimensions && floor != nullptr; ++i) {
      const int64_t rung = RungOf((*floor)[i], ledger.types()[type].Capacity()[i]);
      if (rung >= 0) needed[type][i] = Rung(i, rung);
    }
  }

  const NodeSet nodes = (ledger.usable() | ledger.away()) & request.shape->eligible;
  const int32_t length = Offset(origin_ + request.length);
  std::vector<Prospect> prospects;
  prospects.reserve(nodes.size());
  for (const NodeIndex index : nodes) {
    const Ledger::Node& node = ledger.node(index);
    const Resources* floor = demand.Floor(node.type);
    if (floor == nullptr) continue;
    if (versions_.empty()) {
      prospects.push_back({CpusFreeFrom(node, *floor, rights), index});
      continue;
    }
    if (versions_[index] != node.version) Digest(plan, index);
    int32_t offset = 0;
    for (const Spells* rung : needed[node.type]) {
      if (rung == nullptr) continue;
      const Spells& spells = rung[index];
      offset = std::max(offset, length <= spells.longest_other ? spells.first : spells.last);
    }
    prospects.push_back({origin_ + Duration{offset}, index});
  }
  plan.Spend(prospects.size() / 4);
  return prospects;
}

}  // namespace sluice::sched
