#include "ctld/rpc/front_door.h"

#include "common/daemon/log.h"
#include "common/link/secure_link.h"
#include "ctld/core/account_admin.h"
#include "ctld/rpc/node_session.h"

namespace sluice::rpc {
namespace {

const Method* FindMethod(std::string_view path) {
  for (const std::span<const Method> service :
       {JobMethods(), StepMethods(), ClusterMethods(), SchedulingMethods(), AccountMethods(),
        HistoryMethods()}) {
    const auto found = std::ranges::find(service, path, &Method::path);
    if (found != service.end()) return &*found;
  }
  return nullptr;
}

Status Dispatch(Backend& backend, const Method& method, const CallPtr& call, std::string bytes) {
  const Result<Identity> identity =
      backend.authenticator.Verify(call->credential(), method.path, bytes);
  if (!identity.ok()) {
    log::Warning("refused {} from {}: {}", method.path, call->peer(),
                 identity.refusal().ToString());
    return identity.refusal();
  }
  Request request{call, backend.directory.Find(*identity), std::move(bytes)};
  core::GrantRights(*backend.engine.book(), request.caller);
  log::Debug("{} from {}", method.path, request.caller.user);
  return method.serve(backend, request);
}

}  // namespace

void Serve(Backend& backend, const CallPtr& call) {
  if (call->method() == kNodeLinkMethod) return ServeNode(backend, call);
  const Method* method = FindMethod(call->method());
  if (method == nullptr) {
    return call->Finish(
        Refusal(Error::kNotSupported).Hint("this release of the controller has no such method"));
  }
  call->Read([&backend, method, call](std::optional<std::string> bytes) {
    if (!bytes) return call->Finish(Refusal(Error::kInvalidRequest).Hint("no request came"));
    backend.workers.Post([&backend, method, call, bytes = *std::move(bytes)]() mutable {
      Status taken = Dispatch(backend, *method, call, std::move(bytes));
      if (!taken.ok()) call->Finish(std::move(taken));
    });
  });
}

}  // namespace sluice::rpc
