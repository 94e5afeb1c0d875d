#include "noded/controller_call.h"

#include "common/http2/stream.h"

namespace sluice::node {

Result<std::string> CallController(const Route& route, std::string_view method,
                                   const std::string& credential, const std::string& request) {
  constexpr Duration kPatience{10};
  ASSIGN_OR_RETURN(Fd socket, Dial(route, Duration{3}));
  http2::Stream stream(std::move(socket), {"controller", method, credential});
  stream.Write(request);
  if (std::optional<std::string> reply = stream.Read(kPatience)) return *std::move(reply);
  const Status outcome = stream.Outcome();
  if (outcome.ok()) return Failure("the controller sent no reply");
  const Error error = outcome.refusal().error();
  if (error != Error::kStandby && error != Error::kUnreachable && error != Error::kTimedOut)
    return outcome.refusal();
  return Refusal(Error::kUnreachable, fmt::format("{} port {}: {}", route.host, route.port,
                                                  outcome.refusal().message()));
}

}  // namespace sluice::node
