// scontrol show, with --json.
#include "cli/commands/json_listings.h"
#include "cli/commands/scontrol.h"
#include "cli/format/json_records.h"
#include "cli/format/json_report.h"
#include "cli/options/selection.h"
#include "common/job/job_state.h"

namespace sluice::cli::scontrol {
namespace {

Verdict FetchOrNone(Session& session, std::string_view id, JobList& list) {
  if (!id.empty() && !ParseJobName(id))
    return Verdict::Failed("scontrol_print_job error: ", Refusal(Error::kInvalidJobId));
  auto fetched = FetchJobs(session, id);
  if (fetched.ok()) {
    list = *std::move(fetched);
    return {};
  }
  if (fetched.refusal().error() == Error::kInvalidJobId) return {};
  return Verdict::Failed("slurm_load_jobs error: ", fetched.refusal());
}

}  // namespace

Verdict ShowJobsAsJson(Session& session, Operand operand) {
  JobList list;
  RETURN_IF_REFUSED(FetchOrNone(session, operand.value_or(""), list));
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(session.client));
  const auto name = ParseJobName(operand.value_or(""));
  std::vector<JobRow> rows;
  for (const v1::Job* job : list.jobs) {
    JobRow& row = rows.emplace_back(*job, display);
    if (name) KeepWantedTasks(row, {{{name->ref.id(), name->ref.tasks()}}});
  }
  return PrintJobsAsJson(rows, session.command_line, session.client);
}

Verdict ShowStepsAsJson(Session& session, Operand operand) {
  JobList list;
  RETURN_IF_REFUSED(FetchOrNone(session, operand.value_or(""), list));
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(session.client));
  const std::string_view wanted = SplitOnce(operand.value_or(""), '.').second.value_or("");
  std::vector<JobRow> rows;
  for (const v1::Job* job : list.jobs) {
    for (const v1::Step& step : job->status().steps()) {
      if (IsFinal(step.state()) || (!wanted.empty() && wanted != step.id())) continue;
      rows.emplace_back(*job, display).step = &step;
    }
  }
  return PrintStepsAsJson(rows, session.command_line, session.client);
}

Verdict ShowNodesAsJson(Session& session, Operand operand) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  v1::DescribeRequest request;
  request.set_nodes(std::string(operand.value_or("")));
  request.set_all_partitions(session.all || operand);
  const auto cluster = session.client.Call(kDescribe, request);
  RETURN_IF_REFUSED(Done("slurm_load_node error: ", cluster));
  JsonReport report("nodes", session.command_line, settings->cluster_name);
  for (v1::Node node : cluster->nodes()) {
    if (node.state() == v1::Node::FUTURE && !operand && !session.future) continue;
    if (node.port() == 0) node.set_port(settings->slurmd_port);
    WriteNode(node, report.NextRecord());
  }
  report.Finish({"last_update"});
  return {};
}

Verdict ShowPartitionsAsJson(Session& session, Operand operand) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  v1::DescribeRequest request;
  request.set_without_nodes(true);
  request.set_all_partitions(session.all || operand);
  const auto cluster = session.client.Call(kDescribe, request);
  RETURN_IF_REFUSED(Done("slurm_load_partitions error: ", cluster));
  JsonReport report("partitions", session.command_line, settings->cluster_name);
  for (const v1::Partition& entry : cluster->partitions()) {
    if (!operand || *operand == entry.spec().name()) WritePartition(entry, report.NextRecord());
  }
  report.Finish({"last_update"});
  return {};
}

Verdict ShowReservationsAsJson(Session& session, Operand operand) {
  return PrintReservationsAsJson(operand.value_or(""), session.command_line, session.client);
}

Verdict ShowLicensesAsJson(Session& session, Operand operand) {
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  const auto list = session.client.Call(kListLicenses, {});
  RETURN_IF_REFUSED(Done("slurm_load_licenses error: ", list));
  JsonReport report("licenses", session.command_line, settings->cluster_name);
  for (const v1::LicenseList::License& license : list->licenses()) {
    if (operand && *operand != license.name()) continue;
    JsonWriter& json = report.NextRecord();
    json.Text("LicenseName", license.name());
    json.Integer("Total", license.total());
    json.Integer("Used", license.used());
    json.Integer("Free", std::max<int64_t>(license.total() - license.used(), 0));
    json.Flag("Remote", false);
    json.Integer("Reserved", license.reserved());
    json.Zeros({"LastConsumed", "LastDeficit", "LastUpdate"});
  }
  report.Finish({"last_update"});
  return {};
}

}  // namespace sluice::cli::scontrol
