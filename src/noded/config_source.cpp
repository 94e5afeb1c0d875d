#include "noded/config_source.h"

#include <poll.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "common/auth/credential.h"
#include "common/base/strings.h"
#include "common/config/conf_reader.h"
#include "common/config/fetched.h"
#include "common/daemon/log.h"
#include "noded/controller_call.h"
#include "noded/host.h"
#include "noded/host/devices.h"
#include "noded/node_line.h"
#include "sluice/v1/cluster_service.pb.h"

namespace sluice::node {
namespace {

// The line of a node that `scontrol create` has made, or an empty one.
Result<std::string> AskForLine(const Settings& settings, const std::string& name) {
  constexpr std::string_view kMethod = "/sluice.v1.Cluster/Describe";
  v1::DescribeRequest request;
  request.set_nodes(name);
  request.set_all_partitions(true);
  const std::string bytes = request.SerializeAsString();
  ASSIGN_OR_RETURN(const auto authenticator, Authenticator::Create(settings));
  Result<std::string> reply = Refusal(Error::kUnreachable);
  for (const ControllerHost& host : settings.ControllersInUse()) {
    ASSIGN_OR_RETURN(const std::string credential, authenticator->Sign(kMethod, bytes));
    reply = CallController({host.address, settings.slurmctld_port, tls::TrustOf(settings)}, kMethod,
                           credential, bytes);
    if (reply.ok()) break;
  }
  RETURN_IF_REFUSED(reply);
  v1::ClusterDescription cluster;
  if (!cluster.ParseFromString(*reply)) return Failure("the controller sent a malformed reply");
  for (const v1::Node& node : cluster.nodes()) {
    if (node.name() == name && node.dynamic()) return LineOf(node, Hostname());
  }
  return std::string();
}

std::string KeyFile(const DaemonOptions& options) {
  const bool named = !options.config_file.empty() || std::getenv("SLURM_CONF") != nullptr;
  const Result<std::string> path = FindConfigFile(options.config_file);
  // A shell in a job has SLURM_CONF set to the copy, whose slurm.key is only a link.
  std::error_code unknown;
  return std::filesystem::weakly_canonical(
      named && path.ok() ? conf::Beside(*path, "slurm.key") : "/etc/slurm/slurm.key", unknown);
}

}  // namespace

Result<ConfigSource> ConfigSource::Open(const DaemonOptions& options, const Signals& signals) {
  ConfigSource source(options);
  if (options.conf_server.empty()) {
    ASSIGN_OR_RETURN(source.path_, FindConfigFile(options.config_file));
    return source;
  }
  source.server_.emplace(ConfServer::Options{options.conf_server, KeyFile(options),
                                             options.slurm_user, options.ca_file});
  RETURN_IF_REFUSED(source.Fetch(signals));
  source.path_ = source.server_->path();
  return source;
}

Status ConfigSource::Fetch(const Signals& signals) {
  constexpr int kPauseMilliseconds = 1000;
  for (bool first = true;; first = false) {
    Result<bool> fetched = server_->Refresh(Trial());
    if (fetched.ok()) return {};
    const Refusal refusal = std::move(fetched).refusal().At("cannot fetch the configuration");
    if (refusal.error() != Error::kUnreachable) return refusal;
    if (first && server_->Recall(Trial())) {
      log::Warning("{}; using the last copy", refusal.ToString());
      return {};
    }
    if (!options_.foreground) return refusal;
    if (first) log::Warning("{}; waiting for the controller", refusal.ToString());
    pollfd signal{signals.fd(), POLLIN};
    if (poll(&signal, 1, kPauseMilliseconds) > 0 && signals.Next() == Signals::Meaning::kStop)
      return refusal;
  }
}

ConfServer::Trial ConfigSource::Trial() {
  return [this](const std::string& path) -> Result<std::string> {
    if (options_.login) {
      RETURN_IF_REFUSED(LoadSettings(path));
      return fmt::format("{}-login", conf::kFetchedFolder);
    }
    ASSIGN_OR_RETURN(const Setup setup, ReadSetup(path));
    return setup.settings.slurmd_spool_dir + "/conf-cache";
  };
}

bool ConfigSource::Refresh() {
  if (!server_) return false;
  const Result<bool> changed = server_->Refresh(Trial());
  if (!changed.ok()) log::Error("keeping the last copy: {}", changed.refusal().ToString());
  return changed.ok() && *changed;
}

Result<Setup> ConfigSource::ReadSetup(const std::string& path) {
  const std::string hostname = Hostname();
  if (options_.joins) {
    ASSIGN_OR_RETURN(const Settings settings, LoadSettings(path));
    ASSIGN_OR_RETURN(const v1::Hardware hardware, DetectHardware(settings));
    const bool counts_gpus = std::ranges::count(settings.gres_types, "gpu") != 0;
    ASSIGN_OR_RETURN(
        line_, JoiningLine({hostname, hardware, counts_gpus ? GresText(FindNvidiaGpus()) : ""},
                           options_.node_words, name_));
  }
  ASSIGN_OR_RETURN(Config config, line_.empty() ? LoadConfig(path) : LoadConfig(path, {line_}));
  const Result<std::string> named = name_.empty() ? NodeOnHost(config, hostname) : name_;
  const std::string name = named.ok() ? *named : std::string(SplitOnce(hostname, '.').first);
  if (!FindNode(config, name)) {
    const Result<std::string> line = AskForLine(config.settings, name);
    if (!line.ok() || line->empty()) {
      Refusal refusal =
          named.ok() ? Failure("{} has no node named {}", path, name) : named.refusal();
      if (line.ok()) return std::move(refusal).Hint("with -Z it joins by itself");
      return std::move(refusal).Hint("nor could the controller be asked: {}",
                                     line.refusal().ToString());
    }
    line_ = *line;
    ASSIGN_OR_RETURN(config, LoadConfig(path, {line_}));
  }
  name_ = name;
  return SetupOf(std::move(config), name_);
}

}  // namespace sluice::node
