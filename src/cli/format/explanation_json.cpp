#include <nlohmann/json.hpp>

#include "cli/format/explanation.h"
#include "common/job/job_state.h"

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;

Json SmallerRequest(const v1::Explanation::SmallerRequest& with) {
  Json object = Json::object();
  if (with.has_time_limit()) object["time_limit"] = with.time_limit();
  if (with.has_nodes()) object["nodes"] = with.nodes();
  if (with.has_tasks()) object["tasks"] = with.tasks();
  if (with.has_cpus_per_task()) object["cpus_per_task"] = with.cpus_per_task();
  if (with.has_memory()) object["memory"] = with.memory();
  if (with.has_partition()) object["partition"] = with.partition();
  return object;
}

}  // namespace

std::string ExplanationJson(const v1::Explanation& explanation) {
  const v1::JobStatus& status = explanation.job().status();
  Json jobs = Json::array();
  for (const auto& job : explanation.blocking_jobs()) jobs.push_back(job.job_id());
  Json reservations = Json::array();
  for (const auto& entry : explanation.blocking_reservations())
    reservations.push_back(entry.name());
  Json limits = Json::array();
  for (const auto& limit : explanation.blocking_limits()) {
    limits.push_back({{"name", limit.name()},
                      {"owner", limit.owner().empty() ? Json() : Json(limit.owner())},
                      {"limit", limit.has_limit() ? Json(limit.limit()) : Json()},
                      {"used", limit.has_used() ? Json(limit.used()) : Json()},
                      {"detail", limit.detail()}});
  }
  Json awaited = Json::array();
  for (const auto& entry : explanation.awaited())
    awaited.push_back({{"nodes", entry.nodes()}, {"phase", entry.phase()}});
  const int64_t start = explanation.expected_start();
  const Json object = {
      {"job_id", explanation.job().id()},
      {"state", StateName(ShownState(status))},
      {"reason", ReasonOf(status)},
      {"blocking_jobs", jobs},
      {"blocking_reservations", reservations},
      {"blocking_limits", limits},
      {"blocking_nodes", NodesOfInterest(explanation)},
      {"jobs_ahead", explanation.jobs_ahead()},
      {"expected_start", start == 0 ? Json() : Json(start)},
      {"expected_nodes", explanation.expected_nodes()},
      {"starts_now_with", SmallerRequest(explanation.starts_now_with())},
      {"awaited", awaited},
      {"failed_node", status.failed_node()},
      {"system_comment", status.system_comment()},
  };
  // Text that users chose need not be UTF-8.
  return object.dump(-1, ' ', true, Json::error_handler_t::replace) + '\n';
}

}  // namespace sluice::cli
