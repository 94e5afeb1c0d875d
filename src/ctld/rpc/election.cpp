#include "ctld/rpc/election.h"

#include <netdb.h>
#include <unistd.h>

#include <climits>

#include "common/base/strings.h"
#include "common/daemon/log.h"
#include "ctld/rpc/cluster_service.h"
#include "ctld/rpc/lease_keeper.h"
#include "ctld/rpc/standby.h"
#include "ctld/rpc/term.h"
#include "ctld/store/postgres.h"
#include "ctld/store/postgres_store.h"

namespace sluice::rpc {
namespace {

using store::Lease;

// Longer than a lease, so that after a term that failed the other controller has its turn.
constexpr auto kPauseAfterFailure = store::kLeaseLength + Duration{1};

bool IsOwnAddress(const std::string& address) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (getaddrinfo(address.c_str(), nullptr, &hints, &found) != 0) return false;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, &freeaddrinfo);
  const Fd probe(socket(found->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  return bind(probe.get(), found->ai_addr, found->ai_addrlen) == 0;
}

bool IsPassing(const Refusal& refusal) {
  return refusal.error() == Error::kUnreachable || refusal.error() == Error::kStandby;
}

class Election {
 public:
  explicit Election(const Candidate& candidate)
      : self_(candidate),
        settings_(candidate.station.settings),
        lease_({settings_.store_url, settings_.cluster_name, candidate.name, candidate.secret}),
        restores_(candidate.backup.valid()),
        // As in Slurm, the primary takes the lead back when it starts.
        asks_(!restores_ && settings_.ControllersInUse().size() > 1 &&
              candidate.name == settings_.controllers.front().name) {}

  Status Run() {
    for (std::chrono::milliseconds pause{0};;) {
      ASSIGN_OR_RETURN(standby_, Standby::Start(self_.station));
      ASSIGN_OR_RETURN(const bool leads, AwaitLease(pause));
      if (!leads) return {};
      has_served_ = false;
      Status ended = Lead();
      lease_.Release();
      if (ended.ok() || (!is_ready_ && !IsPassing(ended.refusal()))) return ended;
      log::Warning("no longer leading: {}", ended.refusal().ToString());
      pause = has_served_ ? Duration{0} : kPauseAfterFailure;
      if (standby_) standby_->AnswerTakeovers(ended);
      standby_.reset();
    }
  }

 private:
  void Ready() {
    if (!std::exchange(is_ready_, true)) self_.startup.Ready();
  }

  // False if a signal says to stop.
  Result<bool> AwaitLease(std::chrono::milliseconds pause) {
    std::string last_said;
    const auto reopen_log = [&] { self_.station.reopen_log(settings_); };
    for (; !self_.watch.Rest(pause, reopen_log); pause = store::kLeaseBeat) {
      const Result<Lease::Standing> standing = lease_.Try(Lease::Clock::now());
      if (standing.ok() && standing->leads) return true;
      if (standing.ok() && !standing->is_renewed) continue;
      if (!is_ready_) RETURN_IF_REFUSED(CheckWorthWaiting(standing));
      Ready();
      const std::string word =
          standing.ok() ? standing->holder + " leads" : standing.refusal().ToString();
      if (std::exchange(last_said, word) != word)
        log::Print(standing.ok() ? log::Level::kInfo : log::Level::kWarning, "standing by: {}",
                   word);
      if (!asks_ && !standby_->IsWanted()) continue;
      const Status asked = standing.ok() ? lease_.Ask() : standing.refusal();
      if (!asked.ok()) standby_->AnswerTakeovers(asked);
    }
    return false;
  }

  Status CheckWorthWaiting(const Result<Lease::Standing>& standing) const {
    if (!standing.ok()) {
      const bool is_away = !restores_ && store::IsPostgresAway(settings_.store_url);
      return is_away ? Status() : standing.refusal();
    }
    if (!restores_ && standing->holder != self_.name && settings_.ControllersInUse().size() > 1)
      return {};
    return Failure("the store is in use by another controller, {}", standing->holder)
        .Hint("{}", restores_ ? "stop all controllers before a restore"
                              : "each controller needs a SlurmctldHost line of its own");
  }

  // A standby hears of no reconfigure, so a term begins with the files as they are by then.
  Result<Config> CurrentConfig() const {
    SiteConfig& files = self_.station.config;
    SiteConfig::Texts texts;
    Result<Config> config = files.ReadFiles(texts);
    const Status sound = config.ok() ? CheckChange(settings_, config->settings) : config.refusal();
    if (sound.ok()) {
      files.Keep(std::move(texts));
      return config;
    }
    log::Error("keeping the old configuration: {}", sound.refusal().ToString());
    return files.ParseKept();
  }

  Status Restore() {
    ASSIGN_OR_RETURN(
        const std::string kept,
        store::RestorePostgresStore(lease_, settings_.state_save_location, self_.backup));
    log::Warning("restored the backup{}{}",
                 kept.empty() ? "" : "; the store that was there is now ", kept);
    restores_ = false;
    return {};
  }

  // Succeeds if a signal says to stop.
  Status Lead() {
    asks_ = false;
    const auto end_term = std::bind_front(&Watch::EndTerm, &self_.watch);
    const LeaseKeeper keeper(lease_, end_term);
    log::Info("leading, in epoch {}", lease_.epoch());
    if (restores_) {
      // Whatever the cause, a restore is not tried again behind the admin's back.
      if (const Status done = Restore(); !done.ok())
        return Failure("--restore: {}", done.refusal().ToString());
    }
    ASSIGN_OR_RETURN(Config config, CurrentConfig());
    ASSIGN_OR_RETURN(const auto store,
                     store::OpenPostgresStore(lease_, settings_.state_save_location));
    ASSIGN_OR_RETURN(const auto term,
                     Term::Begin(self_.station, std::move(config),
                                 {*store, lease_.secret(), lease_.epoch(),
                                  [&keeper] { return keeper.Holds(); }, end_term}));
    standby_->AnswerTakeovers({});
    standby_.reset();
    RETURN_IF_REFUSED(term->OpenPort());
    Ready();
    has_served_ = true;
    return self_.watch.Lead(term->backend());
  }

  const Candidate& self_;
  const Settings& settings_;
  Lease lease_;
  std::unique_ptr<Standby> standby_;
  bool restores_;
  bool asks_;
  // Until then, a fault is told to whoever started the daemon, and ends it.
  bool is_ready_ = false;
  // In the latest term.
  bool has_served_ = false;
};

}  // namespace

Result<ControllerHost> FindOwnLine(const Settings& settings) {
  const std::span<const ControllerHost> hosts = settings.ControllersInUse();
  if (hosts.size() == 1) return hosts.front();
  char name[HOST_NAME_MAX + 1] = "";
  gethostname(name, HOST_NAME_MAX);
  for (const ControllerHost& host : hosts) {
    if (host.name == name || host.name == SplitOnce(name, '.').first) return host;
  }
  for (const ControllerHost& host : hosts) {
    if (IsOwnAddress(host.address)) return host;
  }
  return Failure("this host, {}, is in no SlurmctldHost line", name);
}

Status StandForElection(const Candidate& candidate) { return Election(candidate).Run(); }

}  // namespace sluice::rpc
