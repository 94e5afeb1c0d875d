#include "cli/commands/commands.h"

#include <thread>

#include "common/base/strings.h"

namespace sluice::cli {

Verdict CheckClusters(std::string_view list, Client& client) {
  if (list.empty() || EqualsIgnoringCase(list, "all")) return {};
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  for (const std::string_view name : SplitList(list)) {
    if (EqualsIgnoringCase(name, settings->cluster_name)) continue;
    return Verdict::Error(
               "No cluster '{}' known by database.\n'{}' can't be reached now, or it is an invalid "
               "entry for --cluster.  Use 'sacctmgr list clusters' to see available clusters.",
               name, list) +
           Verdict::Fatal("Could not get cluster information")
               .Hint("this cluster is {}", settings->cluster_name);
  }
  return {};
}

Result<Display> CurrentDisplay(Client& client) {
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  return Display{.now = ToUnix(WallClock()),
                 .cluster = settings->cluster_name,
                 .requeue_by_default = settings->job_requeue};
}

Verdict Present(const Presentation& presentation, Client& client,
                const std::function<Verdict()>& list) {
  const bool repeats = !presentation.iterate.empty();
  const Duration pause{ParseNumber<int32_t>(presentation.iterate).value_or(0)};
  if (repeats && pause <= Duration{0}) return Verdict::Error("--iterate={}", presentation.iterate);
  RETURN_IF_REFUSED(CheckClusters(presentation.clusters, client));
  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  while (true) {
    if (!presentation.no_header) {
      if (repeats || presentation.long_form || presentation.verbose) {
        PrintLine("{}", ShowDate(WallClock()));
      }
      if (!presentation.clusters.empty()) PrintLine("CLUSTER: {}", settings->cluster_name);
    }
    RETURN_IF_REFUSED(list());
    if (!repeats) return {};
    Print("\n");
    if (!Flush()) return {};
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace sluice::cli
