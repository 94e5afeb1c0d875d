// The Site service.
#include "common/base/users.h"
#include "common/config/config_proof.h"
#include "common/daemon/log.h"
#include "ctld/rpc/backend.h"
#include "ctld/rpc/jwt.h"
#include "ctld/rpc/site_config.h"
#include "ctld/rpc/statistics.h"

namespace sluice::rpc {
namespace {

constexpr Duration kDefaultLifespan{1800};

Result<v1::Token> IssueToken(const Backend& backend, const core::State& state,
                             const Request& request, const std::string& user, Duration asked) {
  Duration lifespan = asked == Duration{0} ? kDefaultLifespan : asked;
  const core::Caller& caller = request.caller;
  const Parameters& parameters = state.settings().auth_alt_parameters;
  if (caller.uid != 0 && caller.uid != state.slurm_uid) {
    const auto denied = [](std::string_view why) {
      return Refusal(Error::kAccessDenied).Hint("{}", why);
    };
    if (user != caller.user) return denied("only root and SlurmUser get tokens for others");
    if (parameters.Has("disable_token_creation")) return denied("this site has turned tokens off");
    // Or a token that has leaked would never expire.
    if (request.call->credential().empty()) return denied("a token cannot be had with a token");
    if (const Duration most{parameters.Number("max_token_lifespan", 0)};
        most > Duration{0} && lifespan > most) {
      if (asked > most)
        return denied(fmt::format("max_token_lifespan is {} seconds", most.count()));
      lifespan = most;
    }
  }
  log::Info("{} gets a token of {} for {} seconds", caller.user, user, lifespan.count());
  v1::Token token;
  token.set_jwt(backend.jwt_key.Issue(user, state.now, lifespan));
  return token;
}

Status ServeIssueToken(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto wanted, request.Parse<v1::TokenRequest>());
  const std::string& name = wanted.user().empty() ? request.caller.user : wanted.user();
  const std::optional<User> user = FindUser(name);
  if (!user) return Refusal(Error::kInvalidUser).Hint("there is no user {}", name);
  const Duration lifespan{wanted.lifespan()};
  backend.engine.Post([&backend, request, user = user->name, lifespan](Turn& turn) {
    Answer(turn, request.call, IssueToken(backend, turn.state(), request, user, lifespan));
  });
  return {};
}

Status ServeConfigFiles(Backend& backend, Request& request) {
  backend.engine.Post([&backend, call = request.call](Turn& turn) {
    Result<v1::ConfigFiles> files = backend.config.Files(turn.state());
    if (!files.ok()) return Answer(turn, call, std::move(files));
    ThenRead(backend, turn, call, [&backend, call, reply = *std::move(files)]() mutable -> Status {
      ASSIGN_OR_RETURN(
          *reply.mutable_proof(),
          backend.authenticator.Sign(conf::kConfigProofMethod,
                                     conf::ProofSubject(call->credential(), reply.files())));
      call->Reply(reply.SerializeAsString());
      return {};
    });
  });
  return {};
}

Status ServeCreateNodes(Backend& backend, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  ASSIGN_OR_RETURN(const auto wanted, request.Parse<v1::CreateNodesRequest>());
  backend.engine.Post([&backend, call = request.call, wanted](Turn& turn) {
    Answer(turn, call, backend.config.CreateNodes(turn.state(), wanted.line()));
  });
  return {};
}

Status ServeDeleteNodes(Backend& backend, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  ASSIGN_OR_RETURN(const auto wanted, request.Parse<v1::DeleteNodesRequest>());
  backend.engine.Post([&backend, call = request.call, wanted](Turn& turn) {
    Answer(turn, call, backend.config.DeleteNodes(turn.state(), wanted.nodes()));
    turn.DetachUnknownNodes();
  });
  return {};
}

Status ServeGetStatistics(Backend& backend, Request& request) {
  backend.engine.Post([&backend, request](Turn& turn) {
    v1::Statistics statistics = backend.statistics.Read(turn.state());
    const Parameters& hidden = turn.state().settings().private_data;
    if (!request.caller.is_operator && (hidden.Has("jobs") || hidden.Has("users")))
      statistics.clear_users();
    Answer(turn, request.call, Result<v1::Statistics>(std::move(statistics)));
  });
  return {};
}

Status ServeResetStatistics(Backend& backend, Request& request) {
  RETURN_IF_REFUSED(RequireAdmin(request.caller));
  backend.engine.Post([&backend, call = request.call](Turn& turn) {
    backend.statistics.Reset(turn.state());
    Answer(turn, call, Status());
  });
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Site/IssueToken", &ServeIssueToken},
    {"/sluice.v1.Site/GetConfigFiles", &ServeConfigFiles},
    {"/sluice.v1.Site/CreateNodes", &ServeCreateNodes},
    {"/sluice.v1.Site/DeleteNodes", &ServeDeleteNodes},
    {"/sluice.v1.Site/GetStatistics", &ServeGetStatistics},
    {"/sluice.v1.Site/ResetStatistics", &ServeResetStatistics},
};

}  // namespace

std::span<const Method> SiteMethods() { return kMethods; }

}  // namespace sluice::rpc
