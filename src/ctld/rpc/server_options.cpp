#include "ctld/rpc/server_options.h"

#include "ctld/core/submission.h"

namespace sluice::rpc {
namespace {

// Beside the script: the environment and the options.
constexpr size_t kRoomInRequest = size_t{12} << 20;

}  // namespace

Result<Server::Options> ServerOptions(const Settings& settings, const ControllerHost& self) {
  const bool on_one_address = settings.communication_parameters.Has("NoCtldInAddrAny");
  return Server::Options{.host = on_one_address ? self.address : "",
                         .port = settings.slurmctld_port,
                         .max_message_size = core::MaxScriptSize(settings) + kRoomInRequest,
                         .patience = settings.slurmd_timeout};
}

}  // namespace sluice::rpc
