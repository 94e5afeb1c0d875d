#include "ctld/core/membership.h"

#include "common/base/strings.h"
#include "ctld/core/options.h"

namespace sluice::core {
namespace {

std::string DefaultPartitions(const State& state, const v1::Association& association,
                              const v1::UserEntry& user) {
  std::vector<std::string_view> names = SplitList(association.effective().default_partitions());
  const Settings& settings = state.settings();
  std::erase_if(names, [&](std::string_view name) {
    const Partition* partition = state.inventory.FindPartition(name);
    return partition == nullptr ||
           (user.burst_off() && settings.preempt.type != PreemptSettings::Type::kNone &&
            PreemptModeOf(settings, *partition) != v1::PREEMPT_OFF);
  });
  return Join(names);
}

Status ApplyWckey(const State& state, const v1::UserEntry::Defaults& defaults, v1::JobSpec& spec) {
  const Settings& settings = state.settings();
  if (!settings.track_wckey && !settings.enforce.wckeys) return {};
  // The star tells a default from a choice.
  if (spec.wckey().empty() || spec.wckey().starts_with('*')) spec.set_wckey("*" + defaults.wckey());
  const std::string key = ToLower(spec.wckey().substr(spec.wckey().starts_with('*') ? 1 : 0));
  if (!settings.enforce.wckeys || std::ranges::count(defaults.wckeys(), key) > 0) return {};
  return Refusal(Error::kInvalidWckey)
      .Hint("{} may use the wckeys: {}", spec.user(),
            defaults.wckeys().empty() ? "none" : Join(defaults.wckeys(), ", "));
}

Refusal NoAssociation(const State& state, const v1::JobSpec& spec) {
  std::vector<std::string> choices;
  for (const v1::Association* one : BookOf(state).AssociationsOf(spec.user())) {
    choices.push_back(one->partition().empty()
                          ? one->account()
                          : fmt::format("{} (in partition {})", one->account(), one->partition()));
  }
  if (choices.empty()) {
    return Refusal(Error::kInvalidAccount)
        .Hint("{0} is in no account; `sacctmgr add user {0} account=NAME` changes that",
              spec.user());
  }
  return Refusal(Error::kInvalidAccount)
      .Hint("{} may use the accounts: {}", spec.user(), Join(choices, ", "));
}

}  // namespace

Status ApplyMembership(const State& state, v1::JobSpec& spec) {
  const accounts::Book& book = BookOf(state);
  if (!spec.account().empty()) spec.set_account(ToLower(spec.account()));
  if (!spec.qos().empty()) spec.set_qos(ToLower(spec.qos()));
  const v1::UserEntry* user = book.FindUser(spec.user());
  v1::UserEntry::Defaults defaults;
  if (user != nullptr && user->clusters().contains(book.cluster()))
    defaults = user->clusters().at(book.cluster());

  const std::vector<const v1::Association*> own = book.AssociationsOf(spec.user());
  const auto in_account = [&] {
    return std::ranges::find(own, spec.account(), &v1::Association::account);
  };
  // Where nothing is enforced, Slurm charges the default account in place of one that is not
  // theirs.
  if (!own.empty() && (spec.account().empty() ||
                       (!state.settings().enforce.associations && in_account() == own.end()))) {
    spec.set_account(defaults.account().empty() ? own.front()->account() : defaults.account());
  }
  if (const auto first = in_account(); first != own.end()) {
    if (spec.partition().empty()) spec.set_partition(DefaultPartitions(state, **first, *user));
    const Partition* fallback = state.inventory.DefaultPartition();
    const v1::Association* association =
        book.AssociationOf(spec.user(), spec.account(),
                           spec.partition().empty() && fallback != nullptr
                               ? fallback->name()
                               : std::string(SplitOnce(spec.partition(), ',').first));
    const v1::AssociationRules& rules =
        (association != nullptr ? association : *first)->effective();
    if (spec.qos().empty()) {
      spec.set_qos(!rules.default_qos().empty() ? rules.default_qos()
                   : rules.qos_size() == 1      ? rules.qos(0)
                                                : std::string(accounts::kNormalQos));
    }
  } else if (state.settings().enforce.associations) {
    return NoAssociation(state, spec);
  }
  return ApplyWckey(state, defaults, spec);
}

Status CheckMembership(const State& state, const v1::JobSpec& spec, const Regime& regime,
                       bool boosted) {
  const Enforcement& enforce = state.settings().enforce;
  if (!enforce.associations) return {};
  if (regime.association == nullptr) return NoAssociation(state, spec);
  const auto& allowed = regime.association->effective().qos();
  if (regime.qos == nullptr ||
      (enforce.qos && !boosted && std::ranges::count(allowed, regime.qos->name()) == 0)) {
    return Refusal(Error::kInvalidQos)
        .Hint("account {} lets {} use: {}", spec.account(), spec.user(),
              allowed.empty() ? "no QOS" : Join(allowed, ", "));
  }
  if (regime.Has(v1::Qos::REQUIRES_RESERVATION) && spec.reservation().empty())
    return Refusal(Error::kInvalidQos).Hint("the job's QOS takes only jobs in a reservation");
  return {};
}

Status CheckUsageThreshold(const State& state, const Regime& regime) {
  if (regime.association == nullptr || regime.qos == nullptr || !state.settings().enforce.limits)
    return {};
  const double share = state.accounting->shares.at(regime.association).second.factor;
  if (share >= regime.qos->usage_threshold()) return {};
  return Refusal(Error::kInvalidQos)
      .Hint("QOS {} has UsageThreshold={}, and the fair share of {} is {:.3}", regime.qos->name(),
            regime.qos->usage_threshold(), accounts::Label(*regime.association), share);
}

std::optional<Breach> CheckStanding(const State& state, const v1::JobSpec& spec, bool boosted,
                                    const Terms& terms) {
  if (Status status = CheckMembership(state, spec, *terms.regime, boosted); !status.ok()) {
    const bool of_qos = status.refusal().error() == Error::kInvalidQos;
    return Breach{of_qos ? "InvalidQOS" : "InvalidAccount", std::move(status).refusal()};
  }
  if (const Status status = CheckAccess(state, spec, *terms.partition); !status.ok())
    return Breach{ReasonFor(status.refusal()), status.refusal()};
  if (const Status status = CheckUsageThreshold(state, *terms.regime); !status.ok())
    return Breach{"QOSUsageThreshold", status.refusal()};
  return CheckLimits(state, terms);
}

}  // namespace sluice::core
