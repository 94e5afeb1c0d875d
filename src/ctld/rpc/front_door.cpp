#include "ctld/rpc/front_door.h"

#include "common/base/users.h"
#include "common/daemon/log.h"
#include "common/link/secure_link.h"
#include "ctld/core/account_admin.h"
#include "ctld/rpc/jwt.h"
#include "ctld/rpc/node_session.h"
#include "ctld/rpc/standard_services.h"

namespace sluice::rpc {
namespace {

auto Services() {
  return std::array{JobMethods(),     StepMethods(),    ClusterMethods(), SchedulingMethods(),
                    AccountMethods(), HistoryMethods(), EventMethods(),   SiteMethods()};
}

const std::vector<std::string>& ServiceNames() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const std::span<const Method> service : Services())
      all.emplace_back(service.front().path.substr(1, service.front().path.rfind('/') - 1));
    return all;
  }();
  return names;
}

Result<Identity> Identify(Backend& backend, const Call& call, std::string_view bytes) {
  if (!call.credential().empty())
    return backend.authenticator.Verify(call.credential(), call.method(), bytes);
  ASSIGN_OR_RETURN(const std::string name, backend.jwt_key.Verify(call.token(), WallClock()));
  const std::optional<User> user = FindUser(name);
  // A number would be taken for a uid.
  if (!user || user->name != name)
    return Refusal(Error::kAuthentication).Hint("the token is for {}, who is no user", name);
  return Identity{user->uid, user->gid};
}

const Method* FindMethod(std::string_view path) {
  for (const std::span<const Method> service : Services()) {
    const auto found = std::ranges::find(service, path, &Method::path);
    if (found != service.end()) return &*found;
  }
  return nullptr;
}

Status Dispatch(Backend& backend, const Method& method, const CallPtr& call, std::string bytes) {
  const auto start = std::chrono::steady_clock::now();
  const Result<Identity> identity = Identify(backend, *call, bytes);
  if (!identity.ok()) {
    log::Warning("refused {} from {}: {}", method.path, call->peer(),
                 identity.refusal().ToString());
    return identity.refusal();
  }
  RETURN_IF_REFUSED(backend.limiter.Admit(identity->uid, start));
  Request request{call, backend.directory.Find(*identity), std::move(bytes)};
  core::GrantRights(*backend.engine.book(), request.caller);
  log::Debug("{} from {}", method.path, request.caller.user);
  Status taken = method.serve(backend, request);
  backend.statistics.NoteCall(method.path, request.caller,
                              std::chrono::steady_clock::now() - start);
  return taken;
}

}  // namespace

void Serve(Backend& backend, const CallPtr& call) {
  if (!backend.leads()) return call->Finish(Refusal(Error::kStandby));
  if (call->method() == kNodeLinkMethod) return ServeNode(backend, call);
  const Method* method = FindMethod(call->method());
  if (method == nullptr) {
    if (ServeStandard(backend, ServiceNames(), call)) return;
    return call->Finish(
        Refusal(Error::kNotSupported).Hint("this release of the controller has no such method"));
  }
  if (call->credential().empty() && call->token().empty()) {
    return call->Finish(Refusal(Error::kAuthentication)
                            .Hint("send the header `authorization: Bearer TOKEN`, with a token "
                                  "from `scontrol token`"));
  }
  call->Read([&backend, method, call](std::optional<std::string> bytes) {
    if (!bytes) return call->Finish(Refusal(Error::kInvalidRequest).Hint("no request came"));
    if (Status room = backend.limiter.Enter(bytes->size()); !room.ok())
      return call->Finish(std::move(room));
    backend.workers.Post([&backend, method, call, bytes = *std::move(bytes)]() mutable {
      backend.limiter.Leave(bytes.size());
      Status taken = Dispatch(backend, *method, call, std::move(bytes));
      if (!taken.ok()) call->Finish(std::move(taken));
    });
  });
}

}  // namespace sluice::rpc
