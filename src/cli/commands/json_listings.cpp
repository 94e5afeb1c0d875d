#include "cli/commands/json_listings.h"

#include <set>

#include "cli/format/json_records.h"
#include "cli/format/json_report.h"
#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {
namespace {

Status FetchHardware(std::span<const JobRow> rows, Client& client, Machines& machines) {
  std::set<std::string> names;
  for (const JobRow& row : rows) {
    for (const v1::NodeShare& share : row.status().shares()) names.insert(share.node());
  }
  if (names.empty()) return {};
  v1::DescribeRequest request;
  request.set_nodes(FoldHostlist(std::vector(names.begin(), names.end())));
  request.set_all_partitions(true);
  ASSIGN_OR_RETURN(const v1::ClusterDescription cluster, client.Call(kDescribe, request));
  for (const v1::Node& node : cluster.nodes()) machines.hardware[node.name()] = node.hardware();
  return {};
}

std::string SelectType(const Settings& settings) {
  constexpr std::string_view kUnits[] = {"CR_CPU", "CR_CORE", "CR_SOCKET", "CR_LINEAR"};
  const std::string unit(kUnits[static_cast<size_t>(settings.allocation_unit)]);
  return settings.memory_is_consumable ? unit + "_MEMORY" : unit;
}

}  // namespace

Verdict PrintJobsAsJson(std::span<const JobRow> rows, Words words, Client& client) {
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  Machines machines{.select_type = SelectType(*settings)};
  // PrivateData may keep the nodes from a user, whose jobs are then shown without their cores.
  const Status fetched = FetchHardware(rows, client, machines);
  if (!fetched.ok() && fetched.refusal().error() != Error::kAccessDenied)
    return Verdict::Failed("slurm_load_jobs error: ", fetched.refusal());
  JsonReport report("jobs", words, settings->cluster_name);
  for (const JobRow& row : rows) WriteJob(row, machines, report.NextRecord());
  report.Finish({"last_backfill", "last_update"});
  return {};
}

Verdict PrintStepsAsJson(std::span<const JobRow> rows, Words words, Client& client) {
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  JsonReport report("steps", words, settings->cluster_name);
  for (const JobRow& row : rows) WriteStep(row, report.NextRecord());
  report.Finish({"last_update"});
  return {};
}

Verdict PrintReservationsAsJson(std::string_view name, Words words, Client& client) {
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  const auto list = client.Call(kListReservations, {});
  if (!list.ok()) return Verdict::Failed("slurm_load_reservations error: ", list.refusal());
  JsonReport report("reservations", words, settings->cluster_name);
  for (const v1::Reservation& entry : list->reservations()) {
    if (name.empty() || name == entry.name()) WriteReservation(entry, report.NextRecord());
  }
  report.Finish({"last_update"});
  return {};
}

}  // namespace sluice::cli
