#include "noded/node_daemon.h"

#include <poll.h>
#include <unistd.h>

#include <filesystem>

#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/base/version.h"
#include "common/daemon/log.h"
#include "common/daemon/process.h"
#include "noded/attempts.h"
#include "noded/config_source.h"
#include "noded/controller_link.h"
#include "noded/dial.h"
#include "noded/door.h"
#include "noded/health_check.h"
#include "noded/host.h"
#include "noded/inspector.h"
#include "noded/login_desk.h"
#include "noded/reception.h"
#include "noded/setup.h"

namespace sluice::node {
namespace {

Status OpenLog(const DaemonOptions& options, const Settings& settings) {
  const log::Level level = log::ParseLevel(settings.slurmd_debug).value_or(log::Level::kInfo);
  return log::Configure({.program = "sluiced",
                         .file = options.log_file.empty() && !options.login
                                     ? settings.slurmd_log_file
                                     : options.log_file,
                         .foreground = options.foreground,
                         .level = options.verbose ? log::Level::kDebug : level});
}

class NodeDaemon {
 public:
  NodeDaemon(const DaemonOptions& options, ConfigSource& source, Setup setup, const Spool& spool,
             Nursery& nursery, Authenticator& authenticator, Fd listener, TlsPorter* tls,
             const std::string& mpi_server)
      : options_(options),
        source_(source),
        setup_(std::move(setup)),
        spool_(spool),
        nursery_(nursery),
        authenticator_(authenticator),
        attempts_(
            loop_, spool, nursery,
            {[this](const v1::AttemptReport& report) { Report(report); },
             [this](const v1::StepReport& report) { Report(report); }, [this] { door_.Retry(); },
             [this](const AttemptKey& key, const v1::NodeOrder::Launch& launch) {
               return inspector_.Hold(key, launch.job(), site());
             }}),
        reception_(attempts_, mpi_server,
                   [this](const v1::Ticket& ticket, Guest& guest) {
                     return inspector_.List(ticket, guest.socket, site());
                   }),
        door_(
            loop_, std::move(listener), authenticator, setup_.node.name,
            [this](Guest& guest) { return reception_.Receive(guest, site()); }, tls) {
    if (options.rebooted) host_.set_boot_time(host_.daemon_start_time());
    Configure();
    if (const Status opened = geteuid() == 0 ? logins_.Open(site()) : Status(); !opened.ok())
      log::Warning("logins cannot be put in jobs: {}", opened.refusal().ToString());
    // The check comes first, so that it can drain a sick node before that is given a job.
    health_check_.Start(setup_.health, [this] { Connect(); });
  }

  void Run(const Signals& signals) {
    loop_.Watch(signals.fd(), [&] { OnSignal(signals.Next()); });
    loop_.Run();
    const bool idle = attempts_.AllClean();
    log::Info("stopping{}", idle ? "" : "; jobs go on under their shepherds");
    if (idle) nursery_.Dismiss();
  }

 private:
  Site site() const { return {setup_.settings, setup_.node, hostname_}; }

  void Configure() {
    for (const std::string& remark : setup_.remarks) log::Warning("{}", remark);
    attempts_.Configure(setup_.containment, site());
  }

  void Connect() {
    link_ = ControllerLink::Start(
        setup_.settings, authenticator_, loop_, EpochGuard(spool_.PathOf("epoch")),
        {[this] { return Registration(); }, [this](const v1::NodeOrder& order) { Obey(order); }});
  }

  v1::Registration Registration() const {
    v1::Registration registration;
    registration.set_node(setup_.node.name);
    registration.set_node_line(source_.joining_line());
    registration.set_incarnation(spool_.incarnation());
    *registration.mutable_hardware() = setup_.hardware;
    registration.mutable_gres()->Add(setup_.devices.begin(), setup_.devices.end());
    *registration.mutable_host() = host_;
    *registration.mutable_load() = MeasureLoad(setup_.settings);
    for (v1::AttemptReport& report : attempts_.Reports())
      *registration.add_attempts() = std::move(report);
    for (v1::StepReport& report : attempts_.StepReports())
      *registration.add_steps() = Located(std::move(report));
    return registration;
  }

  void Report(const v1::AttemptReport& report) {
    v1::NodeMessage message;
    *message.mutable_report() = report;
    if (link_) link_->Send(message);
  }

  void Report(const v1::StepReport& report) {
    v1::NodeMessage message;
    *message.mutable_step_report() = Located(report);
    if (link_) link_->Send(message);
  }

  v1::StepReport Located(v1::StepReport report) const {
    if (report.has_usage()) report.mutable_usage()->set_max_rss_node(setup_.node.name);
    return report;
  }

  void Obey(const v1::NodeOrder& order) {
    if (order.has_welcome()) {
      store_id_ = order.welcome().store_id();
      log::Info("registered with the controller");
      reception_.Trust(order.welcome());
      door_.Retry();
      // A reconfigure may have passed this node by.
      if (source_.Refresh()) Reload();
    } else if (order.has_ping()) {
      v1::NodeMessage message;
      *message.mutable_load() = MeasureLoad(setup_.settings);
      link_->Send(message);
    } else if (order.has_reconfigure()) {
      Reconfigure();
    } else if (order.has_shutdown()) {
      loop_.Stop();
    } else if (order.has_reboot()) {
      Reboot();
    } else if (order.has_attempt()) {
      attempts_.Obey(store_id_, order, site());
    }
  }

  void Reboot() {
    const std::string& program = setup_.settings.reboot_program;
    if (program.empty()) return log::Error("told to reboot, but RebootProgram is not set here");
    log::Info("told to reboot; running {}", program);
    reboot_.Run(program, Duration{0}, site());
  }

  void OnSignal(Signals::Meaning signal) {
    if (signal == Signals::Meaning::kStop) loop_.Stop();
    if (signal == Signals::Meaning::kReconfigure) Reconfigure();
    if (signal == Signals::Meaning::kReopenLog) ReopenLog();
  }

  void ReopenLog() const {
    if (const Status opened = OpenLog(options_, setup_.settings); !opened.ok()) {
      log::Error("{}", opened.refusal().ToString());
    }
  }

  void Reconfigure() {
    source_.Refresh();
    Reload();
  }

  void Reload() {
    Result<Setup> loaded = source_.ReadSetup();
    if (!loaded.ok())
      return log::Error("keeping the old configuration: {}", loaded.refusal().ToString());
    if (link_ && CallsForRegistration(setup_, *loaded)) link_->Redial(loaded->settings);
    setup_ = *std::move(loaded);
    ReopenLog();
    Configure();
    health_check_.Reschedule(setup_.health);
    log::Info("read {} again", setup_.settings.path);
  }

  const DaemonOptions& options_;
  ConfigSource& source_;
  Setup setup_;
  const Spool& spool_;
  Nursery& nursery_;
  Authenticator& authenticator_;
  v1::HostInfo host_ = DescribeHost();
  const std::string hostname_ = Hostname();
  std::string store_id_;
  EventLoop loop_;
  Attempts attempts_;
  Inspector inspector_{loop_, attempts_};
  LoginDesk logins_{loop_, attempts_};
  HealthCheck health_check_{loop_, attempts_, [this] { return site(); }};
  SiteProgram reboot_{loop_, "RebootProgram"};
  Reception reception_;
  Door door_;
  // Null until the first health check is over.
  std::unique_ptr<ControllerLink> link_;
};

Status RunLoginDaemon(const DaemonOptions& options, ConfigSource& source, Startup& startup,
                      const Signals& signals) {
  // The controller does not know of login hosts, so it cannot tell them of a reconfigure.
  constexpr int kRefreshMilliseconds = 60'000;
  ASSIGN_OR_RETURN(const Settings settings, source.ReadSettings());
  if (settings.auth_type != AuthType::kSlurm && !source.is_fetched()) {
    return Failure("with munge and a slurm.conf of its own, a login host needs no sluiced")
        .Hint("--login serves AuthType=auth/slurm and --conf-server");
  }
  RETURN_IF_REFUSED(OpenLog(options, settings));
  ASSIGN_OR_RETURN(const auto authenticator, Authenticator::Create(settings));
  log::Info("{} for the commands on this host",
            settings.auth_type == AuthType::kSlurm ? "signing" : "fetching the configuration");
  startup.Ready();
  while (true) {
    pollfd signal{signals.fd(), POLLIN};
    if (poll(&signal, 1, kRefreshMilliseconds) > 0) {
      if (signals.Next() == Signals::Meaning::kStop) return {};
      RETURN_IF_REFUSED(OpenLog(options, settings));
    }
    if (source.Refresh()) log::Info("fetched a new configuration");
  }
}

Status CheckUser(const Settings& settings) {
  const std::optional<User> user = FindUser(settings.slurmd_user);
  if (geteuid() == 0 || (user && user->uid == geteuid())) return {};
  return Failure("must run as root or as SlurmdUser, which is {}", settings.slurmd_user);
}

}  // namespace

Status PrintGres(const DaemonOptions& options) {
  const Signals signals;
  ASSIGN_OR_RETURN(ConfigSource source, ConfigSource::Open(options, signals));
  ASSIGN_OR_RETURN(const Setup setup, source.ReadSetup());
  for (const GresConfig& gres : setup.node.gres) {
    std::vector<std::string> files = gres.files;
    std::erase(files, "");
    fmt::print("Gres Name={} Type={} Count={}{}{}\n", gres.name,
               gres.type.empty() ? "(null)" : gres.type, gres.count,
               files.empty() ? "" : " File=", Join(files));
  }
  for (const std::string& remark : setup.remarks) fmt::print("{}\n", remark);
  return {};
}

Status RunDaemon(const DaemonOptions& options) {
  ASSIGN_OR_RETURN(Startup startup, Startup::Begin(options.foreground));
  const Signals signals;
  ASSIGN_OR_RETURN(ConfigSource source, ConfigSource::Open(options, signals));
  if (options.login) return RunLoginDaemon(options, source, startup, signals);

  ASSIGN_OR_RETURN(Setup setup, source.ReadSetup());
  const Settings& settings = setup.settings;
  RETURN_IF_REFUSED(CheckUser(settings));
  RaiseFileLimit();
  ASSIGN_OR_RETURN(const PidFile pid_file, PidFile::Create(settings.slurmd_pid_file));
  ASSIGN_OR_RETURN(const Spool spool, Spool::Open(settings.slurmd_spool_dir));
  // Two nodes on one host may have been given the same spool.
  ASSIGN_OR_RETURN(const PidFile spool_lock, PidFile::Create(spool.PathOf("owner.pid")));
  RETURN_IF_REFUSED(OpenLog(options, settings));
  log::Info("sluiced {} starts as node {}", SluiceVersion(), setup.node.name);
  for (const std::string& warning : settings.warnings) log::Debug("{}", warning);
  ASSIGN_OR_RETURN(const auto authenticator, Authenticator::Create(settings));
  ASSIGN_OR_RETURN(
      Fd listener,
      Listen(settings.communication_parameters.Has("NoInAddrAny") ? setup.node.address : "",
             setup.node.port != 0 ? setup.node.port : settings.slurmd_port));
  std::error_code unknown;
  const auto program = std::filesystem::read_symlink("/proc/self/exe", unknown);
  ASSIGN_OR_RETURN(Nursery nursery,
                   Nursery::Start(program.parent_path() / "sluice-shepherd", setup.node.name,
                                  !settings.slurmd_parameters.Has("no_cgroups") &&
                                      setup.containment.cgroup.enabled,
                                  options.cgroup));
  std::optional<TlsPorter> tls;
  if (settings.tls) {
    ASSIGN_OR_RETURN(tls, TlsPorter::Start(program.parent_path() / "sluice-tls", settings));
  }
  NodeDaemon daemon(options, source, std::move(setup), spool, nursery, *authenticator,
                    std::move(listener), tls ? &*tls : nullptr,
                    program.parent_path() / "sluice-pmi");
  startup.Ready();
  daemon.Run(signals);
  return {};
}

}  // namespace sluice::node
