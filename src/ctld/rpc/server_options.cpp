#include "ctld/rpc/server_options.h"

#include "ctld/core/submission.h"

namespace sluice::rpc {
namespace {

// Beside the script: the environment and the options.
constexpr size_t kRoomInRequest = size_t{12} << 20;
constexpr int64_t kMaxHostConnections = 16'384;

}  // namespace

Result<Server::Options> ServerOptions(const Settings& settings, const ControllerHost& self) {
  const bool on_one_address = settings.communication_parameters.Has("NoCtldInAddrAny");
  Listener::Port port{
      .host = on_one_address ? self.address : "",
      .number = settings.slurmctld_port,
      .patience = settings.slurmd_timeout,
      .max_host_connections = static_cast<size_t>(
          settings.slurmctld_parameters.Number("max_host_connections", kMaxHostConnections))};
  if (settings.tls) {
    ASSIGN_OR_RETURN(port.tls, tls::Context::ForServer(tls::ControllerCertificate(settings)));
  }
  return Server::Options{std::move(port), core::MaxScriptSize(settings) + kRoomInRequest};
}

}  // namespace sluice::rpc
