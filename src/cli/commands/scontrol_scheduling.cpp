// The subcommands of scontrol for reservations, licenses and switches.
#include <algorithm>

#include "cli/commands/scontrol.h"
#include "cli/format/reservation_text.h"
#include "cli/options/reservation_update.h"
#include "common/notation/hostlist.h"

namespace sluice::cli::scontrol {
namespace {

void AdviseOfKeptFlags(const v1::ReservationRequest& request, const v1::Reservation& result) {
  std::vector<std::string_view> kept;
  for (const int flag : result.flags()) {
    const std::string_view name = SettableName(static_cast<v1::ReservationFlag>(flag));
    if (!name.empty() && std::ranges::count(request.flags(), flag) == 0) kept.push_back(name);
  }
  if (kept.empty()) return;
  Advise("hint", fmt::format("Flags= only adds, so {0} still has {1}; Flags-={1} removes that",
                             result.name(), Join(kept)));
}

bool IsBeneath(std::string_view node, const v1::Topology::Switch& entry) {
  const auto names = ExpandHostlist(entry.nodes());
  return names.ok() && std::ranges::count(*names, node) != 0;
}

}  // namespace

Verdict CreateReservation(Session& session, Words words) {
  ReservationOrder order{ReservationOrder::Verb::kCreate};
  RETURN_IF_REFUSED(ParseReservation(words, order));
  const auto created = session.client.Call(kCreateReservation, order.request);
  if (created.ok()) {
    PrintLine("Reservation created: {}", Printable(created->name()));
  } else if (created.refusal().error() == Error::kNodesBusy &&
             order.request.nodes().items().empty()) {
    Print(
        "Note, unless nodes are directly requested a reservation must exist in a single "
        "partition.\nIf no partition is requested the default partition is assumed.\n");
  }
  return Done("Error creating the reservation: ", created);
}

Verdict UpdateReservation(Session& session, Words words) {
  ReservationOrder order{ReservationOrder::Verb::kUpdate};
  RETURN_IF_REFUSED(ParseReservation(words, order));
  const auto updated = session.client.Call(kUpdateReservation, order.request);
  RETURN_IF_REFUSED(Done(kUpdateError, updated));
  Print("Reservation updated.\n");
  if (order.assigns_flags) AdviseOfKeptFlags(order.request, *updated);
  return {};
}

Verdict ShowReservations(Session& session, Operand operand) {
  const auto list = session.client.Call(kListReservations, {});
  RETURN_IF_REFUSED(Done("slurm_load_reservations error: ", list));
  bool any = false;
  for (const v1::Reservation& reservation : list->reservations()) {
    if (operand && *operand != reservation.name()) continue;
    Print(ReservationRecord(reservation, session.style()));
    any = true;
  }
  if (any) return {};
  return operand ? Nothing(session, fmt::format("Reservation {} not found", *operand), 1)
                 : Nothing(session, kNoReservations, 0);
}

Verdict ShowLicenses(Session& session, Operand operand) {
  const auto list = session.client.Call(kListLicenses, {});
  RETURN_IF_REFUSED(Done("slurm_load_licenses error: ", list));
  if (list->licenses().empty()) return Nothing(session, "No licenses configured in Slurm.", 0);
  bool any = false;
  for (const v1::LicenseList::License& license : list->licenses()) {
    if (operand && *operand != license.name()) continue;
    PrintLine("LicenseName={}{}Total={} Used={} Free={} Reserved={} Remote=no", license.name(),
              session.one_line ? " " : "\n    ", license.total(), license.used(),
              std::max<int64_t>(license.total() - license.used(), 0), license.reserved());
    any = true;
  }
  return any ? Verdict() : Nothing(session, fmt::format("License {} not found", *operand), 1);
}

Verdict ShowTopology(Session& session, Operand operand) {
  const auto topology = session.client.Call(kGetTopology, {});
  RETURN_IF_REFUSED(Done("slurm_load_topo error: ", topology));
  // The name is a switch's or a node's, with or without "switch=" or "node=" before it.
  const auto [head, tail] = SplitOnce(operand.value_or(""), '=');
  const std::string_view name = tail.value_or(head);
  const size_t longest = ParseNumber<size_t>(Variable("SLURM_TOPO_LEN")).value_or(SIZE_MAX);
  bool any = false;
  for (const v1::Topology::Switch& entry : topology->switches()) {
    if (operand && name != entry.name() && !IsBeneath(name, entry)) continue;
    std::string line = fmt::format("SwitchName={} Level={} LinkSpeed={} Nodes={}", entry.name(),
                                   entry.level(), entry.link_speed(), entry.nodes());
    if (!entry.switches().empty()) line += " Switches=" + entry.switches();
    PrintLine("{}", line.substr(0, longest));
    any = true;
  }
  if (any) return {};
  // Slurm's status is 0 here.
  return (operand ? Verdict::Error("Topology information contains no switch or node named {}", name)
                  : Verdict::Error("No topology information available"))
      .WithStatus(0);
}

}  // namespace sluice::cli::scontrol
