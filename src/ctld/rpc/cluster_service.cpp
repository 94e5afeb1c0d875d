#include "ctld/rpc/cluster_service.h"

#include <unistd.h>

#include <csignal>

#include "common/base/version.h"
#include "common/daemon/log.h"
#include "ctld/core/cluster_view.h"
#include "ctld/core/configure.h"
#include "ctld/core/node_admin.h"
#include "ctld/core/node_reboot.h"
#include "ctld/core/orders.h"
#include "ctld/core/partition_admin.h"
#include "ctld/rpc/filtering.h"
#include "ctld/rpc/site_config.h"

namespace sluice::rpc {
namespace {

Result<v1::PingReply> Ping(const core::State& state, const core::Caller& /*caller*/,
                           const v1::Empty& /*request*/) {
  v1::PingReply reply;
  reply.set_cluster(state.settings().cluster_name);
  reply.set_version(std::string(SluiceVersion()));
  return reply;
}

Result<v1::ConfigReply> GetConfig(const core::State& state, const core::Caller& /*caller*/,
                                  const v1::Empty& /*request*/) {
  return core::DescribeConfig(state);
}

Status CheckFixedKeys(const Settings& now, const Settings& next) {
  const std::pair<std::string_view, bool> fixed_at_start[] = {
      {"ClusterName", next.cluster_name != now.cluster_name},
      {"SlurmctldPort", next.slurmctld_port != now.slurmctld_port},
      {"SlurmUser", next.slurm_user != now.slurm_user},
      {"AuthType", next.auth_type != now.auth_type},
      {"AuthAltParameters=jwt_key",
       next.auth_alt_parameters.Value("jwt_key") != now.auth_alt_parameters.Value("jwt_key")},
      {"StateSaveLocation", next.state_save_location != now.state_save_location},
      {"SlurmctldParameters=store", next.store_url != now.store_url},
      {"TLSType", next.tls != now.tls},
  };
  for (const auto& [key, changed] : fixed_at_start) {
    if (!changed) continue;
    return Refusal(Error::kInvalidConfig, fmt::format("{} cannot change while running", key))
        .Hint("restart the daemons; running jobs go on");
  }
  return {};
}

Result<v1::ReconfigureReply> Apply(core::State& state, Result<Config> config) {
  RETURN_IF_REFUSED(config);
  const Settings& next = config->settings;
  v1::ReconfigureReply reply;
  reply.mutable_warnings()->Assign(next.warnings.begin(), next.warnings.end());
  RETURN_IF_REFUSED(CheckFixedKeys(state.settings(), next));
  RETURN_IF_REFUSED(core::Reconfigure(state, *std::move(config)));
  return reply;
}

Status ServeReconfigure(Backend& backend, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  Reconfigure(backend, [call = request.call](Turn& turn, Result<v1::ReconfigureReply> reply) {
    Answer(turn, call, std::move(reply));
  });
  return {};
}

Status ServeSetLogLevel(Backend& /*backend*/, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  ASSIGN_OR_RETURN(const auto wanted, request.Parse<v1::SetLogLevelRequest>());
  const std::optional<log::Level> level = log::ParseLevel(wanted.level());
  if (!level) return Refusal(Error::kInvalidRequest).Hint("{} is no log level", wanted.level());
  log::SetLevel(*level);
  request.call->Reply("");
  return {};
}

Status ServeShutdown(Backend& backend, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  ASSIGN_OR_RETURN(const auto wanted, request.Parse<v1::ShutdownRequest>());
  backend.engine.Post([call = request.call, nodes_too = !wanted.controller_only()](Turn& turn) {
    v1::NodeOrder order;
    order.mutable_shutdown();
    for (const core::Node& node : turn.state().inventory.nodes) {
      if (nodes_too) core::Send(turn.state(), node, order);
    }
    turn.Then([call](const Status& /*committed*/) {
      call->Reply("");
      kill(getpid(), SIGTERM);
    });
  });
  return {};
}

// This controller leads already.
Status ServeTakeover(Backend& /*backend*/, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  request.call->Reply("");
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Cluster/Ping", &InCore<&Ping>},
    {"/sluice.v1.Cluster/Describe", &InCore<&core::DescribeCluster>},
    {"/sluice.v1.Cluster/GetConfig", &InCore<&GetConfig>},
    {"/sluice.v1.Cluster/UpdateNodes", &InCore<&core::UpdateNodes>},
    {"/sluice.v1.Cluster/RebootNodes", &InCore<&core::RebootNodes>},
    {"/sluice.v1.Cluster/CreatePartition", &InCore<&core::CreatePartition>},
    {"/sluice.v1.Cluster/UpdatePartition", &InCore<&core::UpdatePartition>},
    {"/sluice.v1.Cluster/DeletePartition", &InCore<&core::DeletePartition>},
    {"/sluice.v1.Cluster/Reconfigure", &ServeReconfigure},
    {"/sluice.v1.Cluster/SetLogLevel", &ServeSetLogLevel},
    {"/sluice.v1.Cluster/Shutdown", &ServeShutdown},
    {"/sluice.v1.Cluster/Takeover", &ServeTakeover},
};

}  // namespace

std::span<const Method> ClusterMethods() { return kMethods; }

Status CheckChange(const Settings& now, const Settings& next) {
  RETURN_IF_REFUSED(CheckFixedKeys(now, next));
  return Filtering::Check(next);
}

void Reconfigure(Backend& backend, std::function<void(Turn&, Result<v1::ReconfigureReply>)> then) {
  SiteConfig::Texts texts;
  const Result<Config> read = backend.config.ReadFiles(texts);
  const Status sound = read.ok() ? Filtering::Check(read->settings) : read.refusal();
  backend.engine.Post(
      [&backend, sound, texts = std::move(texts), then = std::move(then)](Turn& turn) mutable {
        Result<v1::ReconfigureReply> reply =
            sound.ok() ? Apply(turn.state(), backend.config.Parse(texts)) : sound.refusal();
        if (reply.ok()) {
          backend.config.Keep(std::move(texts));
          backend.config.ForgetConfiguredNodes(turn.state());
          backend.filtering.Follow(turn.state().settings());
          backend.limiter.Follow(turn.state().settings());
          turn.DetachUnknownNodes();
          backend.reopen_log(turn.state().settings());
        } else {
          log::Error("keeping the old configuration: {}", reply.refusal().ToString());
        }
        then(turn, std::move(reply));
      });
}

}  // namespace sluice::rpc
