#include "ctld/rpc/term.h"

#include "common/base/users.h"
#include "ctld/rpc/front_door.h"

namespace sluice::rpc {
namespace {

constexpr size_t kWorkers = 8;
constexpr size_t kBackgroundWorkers = 4;

std::vector<uid_t> NodeUsers(const Settings& settings, uid_t slurm_uid) {
  std::vector<uid_t> uids = {0, slurm_uid};
  if (const std::optional<User> user = FindUser(settings.slurmd_user)) uids.push_back(user->uid);
  return uids;
}

}  // namespace

Result<std::unique_ptr<Term>> Term::Begin(Station& station, Config config, Mandate mandate) {
  const Settings settings = config.settings;
  ASSIGN_OR_RETURN(SigningKey signing_key, SigningKey::FromSecret(mandate.secret));
  // Nodes see signatures too, but only of tickets.
  ASSIGN_OR_RETURN(JwtKey jwt_key,
                   JwtKey::Load(settings, Digest(signing_key.Sign("the secret of tokens"))));
  ASSIGN_OR_RETURN(auto nodes, mandate.store.ReadRecords(core::RecordKind::kDynamicNode));
  ASSIGN_OR_RETURN(config, station.config.AddStoredNodes(std::move(config), std::move(nodes)));
  ASSIGN_OR_RETURN(auto engine, Engine::Start(std::move(config), mandate.store, station.slurm_uid,
                                              std::move(mandate.on_broken)));
  engine->Post([&station](Turn& turn) { station.config.ForgetConfiguredNodes(turn.state()); });
  return std::make_unique<Term>(station, mandate, std::move(signing_key), std::move(jwt_key),
                                std::move(engine), settings);
}

Term::Term(Station& station, const Mandate& mandate, SigningKey signing_key, JwtKey jwt_key,
           std::unique_ptr<Engine> engine, const Settings& settings)
    : station_(station),
      signing_key_(std::move(signing_key)),
      jwt_key_(std::move(jwt_key)),
      engine_(std::move(engine)),
      filtering_(settings),
      directory_(station.slurm_uid),
      limiter_(station.slurm_uid, settings),
      workers_(kWorkers),
      background_(kBackgroundWorkers, &workers_),
      backend_{.engine = *engine_,
               .workers = workers_,
               .background = background_,
               .store = mandate.store,
               .authenticator = station.authenticator,
               .signing_key = signing_key_,
               .jwt_key = jwt_key_,
               .directory = directory_,
               .limiter = limiter_,
               .config = station.config,
               .filtering = filtering_,
               .feed = engine_->feed(),
               .statistics = engine_->statistics(),
               .node_users = NodeUsers(settings, station.slurm_uid),
               .reopen_log = station.reopen_log,
               .epoch = mandate.epoch,
               .leads = mandate.holds} {}

Term::~Term() {
  engine_->Stop();
  filtering_.Stop();
  workers_.Drain();
  background_.Drain();
}

Status Term::OpenPort() {
  Server::Options options = station_.port;
  options.serve = [this](const CallPtr& call) { Serve(backend_, call); };
  options.serve_http = std::bind_front(&MetricsEndpoint::Serve, &metrics_);
  ASSIGN_OR_RETURN(server_, Server::Start(options));
  return {};
}

}  // namespace sluice::rpc
