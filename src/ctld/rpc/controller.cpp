#include "ctld/rpc/controller.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "common/base/users.h"
#include "common/base/version.h"
#include "common/daemon/log.h"
#include "common/daemon/process.h"
#include "ctld/core/configure.h"
#include "ctld/core/submission.h"
#include "ctld/rpc/cluster_service.h"
#include "ctld/rpc/filtering.h"
#include "ctld/rpc/front_door.h"
#include "ctld/rpc/jwt.h"
#include "ctld/rpc/key_file.h"
#include "ctld/rpc/metrics_endpoint.h"
#include "ctld/rpc/site_config.h"

namespace sluice::rpc {
namespace {

constexpr size_t kWorkers = 8;
constexpr size_t kBackgroundWorkers = 4;
// Beside the script: the environment and the options.
constexpr size_t kRoomInRequest = size_t{12} << 20;

const std::string& LogFile(const ControllerOptions& options, const Settings& settings) {
  return options.log_file.empty() ? settings.slurmctld_log_file : options.log_file;
}

Status OpenLog(const ControllerOptions& options, const Settings& settings) {
  const log::Level level = log::ParseLevel(settings.slurmctld_debug).value_or(log::Level::kInfo);
  return log::Configure({.program = "sluicectld",
                         .file = LogFile(options, settings),
                         .foreground = options.foreground,
                         .level = options.verbose ? log::Level::kDebug : level});
}

Result<User> FindSlurmUser(const Settings& settings) {
  std::optional<User> user = FindUser(settings.slurm_user);
  if (!user) return Failure("SlurmUser {} does not exist", settings.slurm_user);
  if (geteuid() != 0 && geteuid() != user->uid) {
    return Failure("must run as root or as SlurmUser, which is {}", settings.slurm_user);
  }
  return *std::move(user);
}

// First gives the user what it could not make for itself.
Status Become(const User& user, const std::string& state_folder, const std::string& log_file) {
  std::error_code error;
  const bool created = std::filesystem::create_directories(state_folder, error);
  if (error) return Failure("StateSaveLocation {}: {}", state_folder, error.message());
  if (geteuid() == user.uid) return {};

  if (created && lchown(state_folder.c_str(), user.uid, user.gid) != 0) {
    return SystemFailure(state_folder);
  }
  if (std::filesystem::is_regular_file(std::filesystem::symlink_status(log_file, error)) &&
      lchown(log_file.c_str(), user.uid, user.gid) != 0) {
    log::Warning("{}", SystemFailure("giving SlurmUser " + log_file).message());
  }
  if (initgroups(user.name.c_str(), user.gid) != 0 || setgid(user.gid) != 0 ||
      setuid(user.uid) != 0) {
    return SystemFailure("becoming SlurmUser " + user.name);
  }
  return {};
}

Status RestoreFrom(const Fd& backup, const std::string& name, const Settings& settings) {
  const Result<std::string> kept =
      store::RestoreSqliteStore(settings.state_save_location, settings.cluster_name, backup);
  if (!kept.ok()) return Refusal(kept.refusal()).At(name);
  log::Warning("restored {}{}{}", name, kept->empty() ? "" : "; the store that was there is now ",
               *kept);
  return {};
}

Server::Options ServerOptions(const Settings& settings, Backend& backend,
                              MetricsEndpoint& metrics) {
  const bool on_one_address = settings.communication_parameters.Has("NoCtldInAddrAny");
  return {.host = on_one_address ? settings.controllers.front().address : "",
          .port = settings.slurmctld_port,
          .max_message_size = core::MaxScriptSize(settings) + kRoomInRequest,
          .patience = settings.slurmd_timeout,
          .serve = [&backend](const CallPtr& call) { Serve(backend, call); },
          .serve_http = std::bind_front(&MetricsEndpoint::Serve, &metrics)};
}

std::vector<uid_t> NodeUsers(const Settings& settings, uid_t slurm_uid) {
  std::vector<uid_t> uids = {0, slurm_uid};
  if (const std::optional<User> user = FindUser(settings.slurmd_user)) uids.push_back(user->uid);
  return uids;
}

void ServeUntilStopped(Backend& backend, const Signals& signals) {
  for (auto signal = signals.Next(); signal != Signals::Meaning::kStop; signal = signals.Next()) {
    if (signal == Signals::Meaning::kReconfigure) Reconfigure(backend, [](auto&&...) {});
    // Also after a reconfigure that fails, since log rotation sends either signal.
    backend.engine.Post([&](Turn& turn) { backend.reopen_log(turn.state().settings()); });
  }
  log::Info("stopping; running jobs go on");
  backend.engine.Post([](Turn& turn) { core::ForgetOverrides(turn.state()); });
}

}  // namespace

Status RunController(const ControllerOptions& options) {
  ASSIGN_OR_RETURN(const std::string path, FindConfigFile(options.config_file));
  // For the commands that the site's programs run.
  setenv("SLURM_CONF", path.c_str(), 1);
  SiteConfig site_config(path);
  SiteConfig::Texts texts;
  ASSIGN_OR_RETURN(Config config, site_config.ReadFiles(texts));
  site_config.Keep(std::move(texts));
  const Settings settings = config.settings;
  ASSIGN_OR_RETURN(const User user, FindSlurmUser(settings));
  umask(022);
  // Opened before a daemon leaves its working directory, and root's rights.
  const Fd backup(
      options.restore_file.empty() ? -1 : open(options.restore_file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!options.restore_file.empty() && !backup.valid()) return SystemFailure(options.restore_file);
  ASSIGN_OR_RETURN(Startup startup, Startup::Begin(options.foreground));
  const Signals signals;
  RaiseFileLimit();
  ASSIGN_OR_RETURN(const PidFile pid_file, PidFile::Create(settings.slurmctld_pid_file));
  RETURN_IF_REFUSED(OpenLog(options, settings));
  log::Info("sluicectld {} starts for cluster {}", SluiceVersion(), settings.cluster_name);
  for (const std::string& warning : settings.warnings) log::Warning("{}", warning);
  ASSIGN_OR_RETURN(const auto authenticator, Authenticator::Create(settings));
  RETURN_IF_REFUSED(Become(user, settings.state_save_location, LogFile(options, settings)));

  RETURN_IF_REFUSED(Filtering::Check(settings));
  if (backup.valid()) RETURN_IF_REFUSED(RestoreFrom(backup, options.restore_file, settings));
  ASSIGN_OR_RETURN(const auto store,
                   store::OpenSqliteStore(settings.state_save_location, settings.cluster_name));
  ASSIGN_OR_RETURN(const SigningKey signing_key, LoadSigningKey(settings.state_save_location));
  // Nodes see signatures too, but only of tickets.
  ASSIGN_OR_RETURN(const JwtKey jwt_key,
                   JwtKey::Load(settings, Digest(signing_key.Sign("the secret of tokens"))));
  ASSIGN_OR_RETURN(auto stored_nodes, store->ReadRecords(core::RecordKind::kDynamicNode));
  ASSIGN_OR_RETURN(config, site_config.AddStoredNodes(std::move(config), std::move(stored_nodes)));
  ASSIGN_OR_RETURN(const auto engine, Engine::Start(std::move(config), *store, user.uid));
  engine->Post([&](Turn& turn) { site_config.ForgetConfiguredNodes(turn.state()); });
  Filtering filtering(settings);
  Directory directory(user.uid);
  Workers workers(kWorkers);
  Workers background(kBackgroundWorkers, &workers);
  const auto reopen_log = [&options](const Settings& current) {
    const Status opened = OpenLog(options, current);
    if (!opened.ok()) log::Error("{}", opened.refusal().ToString());
  };
  Backend backend{*engine,
                  workers,
                  background,
                  *store,
                  *authenticator,
                  signing_key,
                  jwt_key,
                  directory,
                  site_config,
                  filtering,
                  engine->feed(),
                  engine->statistics(),
                  NodeUsers(settings, user.uid),
                  reopen_log};
  MetricsEndpoint metrics(backend);
  ASSIGN_OR_RETURN(const auto server, Server::Start(ServerOptions(settings, backend, metrics)));
  startup.Ready();
  ServeUntilStopped(backend, signals);
  engine->Stop();
  filtering.Stop();
  workers.Drain();
  background.Drain();
  return {};
}

}  // namespace sluice::rpc
