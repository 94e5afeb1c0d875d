#include "ctld/core/accounting.h"

#include <set>

#include "common/base/strings.h"
#include "ctld/core/tres.h"

namespace sluice::core {
namespace {

using accounts::LimitKind;

Meter& MeterNamed(Accounting& accounting, const std::string& name) {
  const auto [entry, is_new] = accounting.meters.try_emplace(name);
  if (is_new) {
    entry->second.origin = accounting.charged_until;
    entry->second.dimensions.resize(accounting.tres.size());
  }
  return entry->second;
}

// Gathers the rules of a regime. Of each kind and TRES the first counts, in the order: partition's
// QOS, job's QOS, association. Only the group limits of the accounts above all hold together.
class RuleBook {
 public:
  RuleBook(Accounting& accounting, const Partition* partition, Regime& regime)
      : accounting_(accounting), partition_(partition), regime_(regime) {}

  void Gather() {
    const bool own_first = accounts::HasFlag(regime_.qos, v1::Qos::OVER_PART_QOS);
    AddQos(own_first ? regime_.qos : regime_.partition_qos);
    AddQos(own_first ? regime_.partition_qos : regime_.qos);
    for (const v1::Association* one = regime_.association; one != nullptr;
         one = accounting_.book->ParentOf(*one)) {
      AddAssociation(*one);
    }
    std::ranges::stable_sort(regime_.rules, {}, &Rule::kind);
  }

 private:
  // Null if the limit is overruled, or names a TRES that the cluster no longer tracks.
  Rule* Add(const v1::Limit& limit, bool of_qos, std::string owner) {
    const LimitKind& kind = *accounts::FindKind(limit.kind());
    const std::optional<size_t> dimension = accounting_.DimensionOf(limit.tres());
    if (!dimension || settled_.contains({limit.kind(), *dimension})) return nullptr;
    if (of_qos || kind.IsInherited()) settled_.emplace(limit.kind(), *dimension);
    return &regime_.rules.emplace_back(Rule{&kind, *dimension, limit.value(), nullptr,
                                            accounts::NameOf(kind, of_qos), std::move(owner),
                                            accounts::ReasonFor(kind, limit.tres(), of_qos)});
  }

  void AddQos(const v1::Qos* qos) {
    if (qos == nullptr) return;
    for (const v1::Limit& limit : qos->limits()) {
      Rule* rule = Add(limit, true, "QOS " + qos->name());
      if (rule == nullptr) continue;
      const LimitKind::Scope scope = rule->kind->scope;
      if (scope != LimitKind::Scope::kJob) {
        rule->meter = &accounting_.MeterOf(
            *qos, scope == LimitKind::Scope::kUser      ? "u" + regime_.association->user()
                  : scope == LimitKind::Scope::kAccount ? "a" + regime_.association->account()
                                                        : "");
      }
      const LimitKind::Measure measure = rule->kind->measure;
      if (accounts::HasFlag(qos, v1::Qos::RELATIVE) && rule->kind->NamesTres() &&
          (measure == LimitKind::Measure::kHeld || measure == LimitKind::Measure::kSize ||
           measure == LimitKind::Measure::kSizePerNode ||
           measure == LimitKind::Measure::kLeastSize)) {
        const int64_t whole = qos == regime_.partition_qos
                                  ? TresCount(partition_->tres, limit.tres())
                                  : accounting_.tres[rule->dimension].second;
        rule->value = whole * std::min<int64_t>(rule->value, 100) / 100;
      }
    }
  }

  void AddAssociation(const v1::Association& association) {
    const bool is_root = accounting_.book->ParentOf(association) == nullptr;
    for (const v1::Limit& limit : association.rules().limits()) {
      // As in Slurm, the root has no budget.
      if (is_root && accounts::FindKind(limit.kind())->measure == LimitKind::Measure::kUsedMinutes)
        continue;
      Rule* rule = Add(limit, false, accounts::Label(association));
      if (rule == nullptr || rule->kind->scope == LimitKind::Scope::kJob) continue;
      rule->meter =
          &accounting_.MeterOf(rule->kind->IsInherited() ? *regime_.association : association);
      if (limit.kind() == v1::Limit::GRP_TRES && regime_.qos != nullptr &&
          regime_.qos->limit_factor() > 0) {
        rule->value = static_cast<int64_t>(
            std::min(static_cast<double>(rule->value) * regime_.qos->limit_factor(), 0x1p62));
      }
    }
  }

  Accounting& accounting_;
  const Partition* partition_;
  Regime& regime_;
  std::set<std::pair<v1::Limit::Kind, size_t>> settled_;
};

void AddMeters(Accounting& accounting, Regime& regime) {
  const v1::Association& own = *regime.association;
  std::vector<Meter*> others;
  regime.meters.push_back(&accounting.MeterOf(own));
  for (const v1::Qos* qos : {regime.qos, regime.partition_qos}) {
    if (qos == nullptr) continue;
    regime.meters.push_back(&accounting.MeterOf(*qos));
    others.push_back(&accounting.MeterOf(*qos, "u" + own.user()));
    others.push_back(&accounting.MeterOf(*qos, "a" + own.account()));
    if (regime.qos == regime.partition_qos) break;
  }
  regime.own_meters = regime.meters.size();
  for (const v1::Association* one = &own; (one = accounting.book->ParentOf(*one)) != nullptr;)
    others.push_back(&accounting.MeterOf(*one));
  regime.meters.insert(regime.meters.end(), others.begin(), others.end());
}

const Regime& FindRegime(const State& state, const auto& spec, const Partition* partition) {
  Accounting& accounting = *state.accounting;
  const accounts::Book& book = *accounting.book;
  const v1::Association* association =
      book.AssociationOf(std::string(spec.user()), std::string(spec.account()),
                         partition != nullptr ? partition->name() : "");
  const v1::Qos* qos =
      book.FindQos(spec.qos().empty() ? accounts::kNormalQos : std::string_view(spec.qos()));
  const auto [entry, is_new] = accounting.regimes.try_emplace({association, qos, partition});
  Regime& regime = entry->second;
  if (!is_new) return regime;
  regime = {association, qos, partition != nullptr ? book.FindQos(partition->spec.qos()) : nullptr};
  if (association == nullptr) return regime;
  AddMeters(accounting, regime);
  if (state.settings().enforce.limits) RuleBook(accounting, partition, regime).Gather();
  return regime;
}

}  // namespace

const Rule* Regime::Find(v1::Limit::Kind kind, size_t dimension) const {
  const auto found = std::ranges::find_if(rules, [&](const Rule& rule) {
    return rule.kind->kind == kind && rule.dimension == dimension;
  });
  return found == rules.end() ? nullptr : &*found;
}

std::optional<size_t> Accounting::DimensionOf(std::string_view name) const {
  for (size_t i = 0; i < tres.size(); ++i) {
    if (EqualsIgnoringCase(tres[i].first, name)) return i;
  }
  return std::nullopt;
}

Meter& Accounting::MeterOf(const v1::Association& association) {
  const std::string name = fmt::format("a{}", association.id());
  Meter& meter = MeterNamed(*this, name);
  meter.record = name;
  return meter;
}

Meter& Accounting::MeterOf(const v1::Qos& qos, std::string_view within) {
  const std::string name = fmt::format("q{}{}", qos.id(), within);
  Meter& meter = MeterNamed(*this, name);
  if (within.empty()) meter.record = name;
  meter.decays = !accounts::HasFlag(&qos, v1::Qos::NO_DECAY);
  return meter;
}

const Regime& RegimeOf(const State& state, const v1::JobSpec& spec, const Partition* partition) {
  return FindRegime(state, spec, partition);
}

const Regime& RegimeOf(const State& state, const PackedSpec& spec, const Partition* partition) {
  return FindRegime(state, spec, partition);
}

const Regime& RegimeOf(const State& state, const JobRecord& job) {
  const Regime* regime = nullptr;
  for (const std::string_view name : Split(job.status.partition(), ',')) {
    regime = &RegimeOf(state, *job.spec, state.inventory.FindPartition(name));
    if (regime->association != nullptr) break;
  }
  return *regime;
}

Amounts AmountsOf(const State& state, const TresList& tres) {
  Amounts amounts(state.accounting->tres.size());
  amounts[kJobsDimension] = 1;
  for (const v1::Tres& one : tres) {
    if (const std::optional<size_t> dimension = state.accounting->DimensionOf(one.name()))
      amounts[*dimension] = one.count();
  }
  return amounts;
}

}  // namespace sluice::core
