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
#include "ctld/rpc/election.h"
#include "ctld/rpc/key_file.h"
#include "ctld/rpc/server_options.h"
#include "ctld/rpc/term.h"

namespace sluice::rpc {
namespace {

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

// The one controller of a store in SQLite.
Status LeadAlone(Station& station, Config config, Watch& watch, Startup& startup) {
  const Settings& settings = station.settings;
  ASSIGN_OR_RETURN(const auto store,
                   store::OpenSqliteStore(settings.state_save_location, settings.cluster_name));
  ASSIGN_OR_RETURN(std::string secret, LoadSecret(settings.state_save_location));
  ASSIGN_OR_RETURN(const auto term,
                   Term::Begin(station, std::move(config),
                               {.store = *store,
                                .secret = std::move(secret),
                                .on_broken = std::bind_front(&Watch::EndTerm, &watch)}));
  RETURN_IF_REFUSED(term->OpenPort());
  startup.Ready();
  return watch.Lead(term->backend());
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
  ASSIGN_OR_RETURN(const ControllerHost self, FindOwnLine(settings));
  ASSIGN_OR_RETURN(Server::Options port, ServerOptions(settings, self));
  RETURN_IF_REFUSED(Become(user, settings.state_save_location, LogFile(options, settings)));
  RETURN_IF_REFUSED(Filtering::Check(settings));

  const auto reopen_log = [&options](const Settings& current) {
    const Status opened = OpenLog(options, current);
    if (!opened.ok()) log::Error("{}", opened.refusal().ToString());
  };
  Station station{settings, site_config, *authenticator, user.uid, std::move(port), reopen_log};
  Watch watch(signals);
  if (!settings.store_url.empty()) {
    ASSIGN_OR_RETURN(std::string secret, LoadSecret(settings.state_save_location));
    return StandForElection({station, watch, startup, self.name, std::move(secret), backup});
  }
  if (backup.valid()) RETURN_IF_REFUSED(RestoreFrom(backup, options.restore_file, settings));
  return LeadAlone(station, std::move(config), watch, startup);
}

}  // namespace sluice::rpc
