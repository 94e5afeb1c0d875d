#include "ctld/core/options.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/accounting.h"
#include "ctld/core/constraint.h"
#include "ctld/core/preempt_policy.h"
#include "ctld/core/reservation_access.h"

namespace sluice::core {
namespace {

bool AllowsAnyone(std::string_view list) { return list.empty() || EqualsIgnoringCase(list, "ALL"); }

// The partition's nodes that the request does not rule out by name or by hardware.
Result<NodeChoice> NamedNodes(const State& state, const v1::JobSpec& spec, const Terms& terms) {
  const Inventory& inventory = state.inventory;
  NodeChoice choice{terms.partition->nodes};
  if (spec.tmp_per_node() > 0 || spec.sockets_per_node() > 0 || spec.cores_per_socket() > 0 ||
      spec.threads_per_core() > 0) {
    for (const NodeIndex index : terms.partition->nodes) {
      const v1::Hardware& hardware = inventory.nodes[index].config->hardware;
      choice.eligible.Set(index, hardware.tmp_disk() >= spec.tmp_per_node() &&
                                     hardware.sockets() >= spec.sockets_per_node() &&
                                     hardware.cores_per_socket() >= spec.cores_per_socket() &&
                                     hardware.threads_per_core() >= spec.threads_per_core());
    }
  }
  if (spec.required_nodes().empty() && spec.excluded_nodes().empty()) return choice;

  ASSIGN_OR_RETURN(const NodeSet required, inventory.Resolve(spec.required_nodes()));
  ASSIGN_OR_RETURN(const NodeSet excluded, inventory.Resolve(spec.excluded_nodes()));
  if (const NodeSet both = required & excluded; !both.empty()) {
    return Refusal(Error::kInvalidNodeName)
        .Hint("{} is both required and excluded", inventory.Fold(both));
  }
  choice.eligible -= excluded;
  const auto count = static_cast<uint32_t>(required.size());
  if (count >= terms.layout.max_nodes) {
    choice.eligible &= required;
  } else if (count > 0) {
    choice.quotas.push_back({required, count});
  }
  return choice;
}

void AddOptions(const sched::Shape& base, const std::vector<NodeChoice>& choices,
                bool opportunistic, std::vector<Option>& options) {
  for (const NodeChoice& choice : choices) {
    sched::Shape shape = base;
    shape.eligible &= choice.eligible;
    shape.quotas.insert(shape.quotas.end(), choice.quotas.begin(), choice.quotas.end());
    options.push_back({std::move(shape), opportunistic});
  }
}

// The same options within a reservation. One that lets its jobs go elsewhere offers its own nodes
// first.
void AddWithin(const Reservation& reservation, const std::vector<Option>& plain, bool asked_for,
               Duration length, std::vector<Option>& options) {
  for (const bool own_nodes : {true, false}) {
    if (reservation.Confines() ? !own_nodes : own_nodes && reservation.nodes.empty()) continue;
    for (Option option : plain) {
      option.shape.rights.reservation = reservation.id();
      if (own_nodes) option.shape.eligible &= reservation.nodes;
      option.opportunistic |= !asked_for || (own_nodes && !reservation.Confines());
      if (!reservation.OpenToJobs()) option.from = reservation.window().begin;
      // A job that did not ask for the reservation must not be cut short by it.
      if (!asked_for && !reservation.Has(v1::RESERVATION_FLEX))
        option.until = reservation.window().end - length + Duration{1};
      options.push_back(std::move(option));
    }
  }
}

Result<std::vector<Option>> WithReservations(const State& state, const v1::JobSpec& spec,
                                             const Terms& terms, std::vector<Option> plain) {
  if (state.reservations.empty() && spec.reservation().empty()) return plain;
  const Duration length = LengthOf(terms.time_limit);
  std::vector<Option> options;
  ASSIGN_OR_RETURN(const auto named, NamedReservations(state, spec, *terms.partition));
  for (const Reservation* reservation : named)
    AddWithin(*reservation, plain, true, length, options);
  if (!named.empty()) return options;
  for (const Reservation* reservation :
       AttractingReservations(state, spec, *terms.partition, length))
    AddWithin(*reservation, plain, false, length, options);
  std::ranges::move(plain, std::back_inserter(options));
  return options;
}

}  // namespace

std::string_view ReasonFor(const Refusal& refusal) {
  switch (refusal.error()) {
    case Error::kInvalidReservation:
      return "ReservationDeleted";
    case Error::kReservationDenied:
    case Error::kReservationNotUsable:
      return "Reservation";
    case Error::kInvalidUser:
    case Error::kGroupNotPermitted:
    case Error::kAccessDenied:
      return "PartitionConfig";
    case Error::kInvalidQos:
      return "QOSNotAllowed";
    case Error::kInvalidAccount:
      return "AccountNotAllowed";
    default:
      return "BadConstraints";
  }
}

Result<std::vector<const Partition*>> PartitionsOf(const State& state, const v1::JobSpec& spec) {
  std::vector<const Partition*> partitions;
  for (const std::string_view name : SplitList(spec.partition())) {
    const Partition* partition = state.inventory.FindPartition(name);
    if (partition == nullptr) {
      return Refusal(Error::kInvalidPartition)
          .Cause(fmt::format("invalid partition specified: {}", name))
          .Hint("`sinfo -s` lists the partitions");
    }
    if (std::ranges::count(partitions, partition) == 0) partitions.push_back(partition);
  }
  if (partitions.empty()) partitions.push_back(state.inventory.DefaultPartition());
  if (partitions.front() == nullptr) {
    return Refusal(Error::kNoDefaultPartition).Hint("name one with --partition");
  }
  return partitions;
}

Duration SwitchWait(const Settings& settings, const v1::JobSpec& spec) {
  const Duration most{settings.scheduler_parameters.Number("max_switch_wait", 300)};
  return spec.has_switch_wait_seconds() ? std::min(most, Duration{spec.switch_wait_seconds()})
                                        : most;
}

Result<std::vector<Option>> OptionsOf(const State& state, const v1::JobSpec& spec,
                                      const Terms& terms, Duration waited) {
  ASSIGN_OR_RETURN(NodeChoice named, NamedNodes(state, spec, terms));
  sched::Shape base{.partition = state.inventory.IndexOf(*terms.partition),
                    .layout = terms.layout,
                    .rights = PreemptPolicyOf(state, *terms.partition, *terms.regime).rights,
                    .eligible = std::move(named.eligible),
                    .quotas = std::move(named.quotas)};
  base.rights.user = state.users_differ ? spec.uid() : 0;
  base.rights.exclusive_user = terms.sharing == v1::JobSpec::SHARING_EXCLUSIVE_USER;
  if (spec.max_switches() > 0 && waited < SwitchWait(state.settings(), spec)) {
    base.layout.max_switches = spec.max_switches();
  }
  if (!spec.batch_constraint().empty()) {
    ASSIGN_OR_RETURN(const auto hosts, ParseConstraint(state.inventory, spec.batch_constraint()));
    base.quotas.push_back({hosts.front().eligible, 1});
  }

  std::vector<Option> options;
  if (!spec.prefer().empty()) {
    // As in Slurm, the preferred features stand in for the constraint and do not add to it.
    const Result<std::vector<NodeChoice>> preferred =
        ParseConstraint(state.inventory, spec.prefer());
    if (!preferred.ok()) {
      return Refusal(Error::kInvalidPreference).Hint("{}", Join(preferred.refusal().hints(), "; "));
    }
    AddOptions(base, *preferred, true, options);
  }
  ASSIGN_OR_RETURN(const auto required, ParseConstraint(state.inventory, spec.constraint()));
  AddOptions(base, required, false, options);
  return WithReservations(state, spec, terms, std::move(options));
}

bool AllowsGroups(const Partition& partition, const std::vector<std::string>& groups) {
  const std::string& allowed = partition.spec.allow_groups();
  return AllowsAnyone(allowed) || std::ranges::any_of(groups, [&](const std::string& group) {
           return ListContains(allowed, group);
         });
}

Status CheckAccess(const State& state, const v1::JobSpec& spec, const Partition& partition) {
  const v1::PartitionSpec& rules = partition.spec;
  const std::string& name = partition.name();
  if (spec.uid() == 0 && (rules.has_disable_root_jobs() ? rules.disable_root_jobs()
                                                        : state.settings().disable_root_jobs)) {
    return Refusal(Error::kInvalidUser).Hint("partition {} has DisableRootJobs=YES", name);
  }
  const auto groups = state.groups_of_user.find(spec.uid());
  if (spec.uid() != 0 && spec.uid() != state.slurm_uid &&
      !AllowsGroups(partition, groups == state.groups_of_user.end() ? std::vector<std::string>{}
                                                                    : groups->second)) {
    return Refusal(Error::kGroupNotPermitted)
        .Hint("partition {} is for the groups {}", name, rules.allow_groups());
  }
  const std::string qos = spec.qos().empty() ? "normal" : spec.qos();
  if (AllowsAnyone(rules.allow_qos()) ? ListContains(ToLower(rules.deny_qos()), qos)
                                      : !ListContains(ToLower(rules.allow_qos()), qos)) {
    return Refusal(Error::kInvalidQos).Hint("partition {} does not take the QOS {}", name, qos);
  }
  // Naming an account names those below it.
  const auto names_account = [&](const std::string& list) {
    return !list.empty() &&
           std::ranges::any_of(BookOf(state).Lineage(spec.account()),
                               [&, lower = ToLower(list)](const std::string& account) {
                                 return ListContains(lower, account);
                               });
  };
  if (AllowsAnyone(rules.allow_accounts()) ? names_account(rules.deny_accounts())
                                           : !names_account(rules.allow_accounts())) {
    return Refusal(Error::kInvalidAccount)
        .Hint("partition {} does not take the account \"{}\"", name, spec.account());
  }
  if (!AllowsAnyone(rules.alloc_nodes())) {
    ASSIGN_OR_RETURN(const std::vector<std::string> hosts, ExpandHostlist(rules.alloc_nodes()));
    if (std::ranges::count(hosts, spec.submit_host()) == 0) {
      return Refusal(Error::kAccessDenied)
          .Hint("partition {} takes jobs only from {}", name, rules.alloc_nodes());
    }
  }
  if (rules.require_reservation() && spec.reservation().empty()) {
    return Refusal(Error::kAccessDenied)
        .Hint("partition {} takes only jobs in a reservation", name);
  }
  return {};
}

}  // namespace sluice::core
