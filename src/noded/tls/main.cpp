// sluice-tls CERTIFICATE KEY PATIENCE: the relay of a node's port, as noded/tls_porter.h describes.
#include <fcntl.h>
#include <unistd.h>

#include "common/base/strings.h"
#include "common/base/unix_socket.h"
#include "common/tls/relay.h"

namespace sluice::node {
namespace {

Status Serve(const tls::Certificate& certificate, Duration patience) {
  // It outlives the daemon, and must hold neither its terminal nor its output.
  setsid();
  const Fd null(open("/dev/null", O_WRONLY | O_CLOEXEC));
  for (const int output : {STDOUT_FILENO, STDERR_FILENO}) dup2(null.get(), output);

  ASSIGN_OR_RETURN(const tls::Context context, tls::Context::ForServer(certificate));
  ASSIGN_OR_RETURN(const auto relay, tls::Relay::Start());
  SendPacket(STDIN_FILENO, "ready");
  Fd outer;
  while (true) {
    Fd enclosed;
    const std::optional<std::string> role = ReceivePacket(STDIN_FILENO, &enclosed);
    if (!role) break;
    if (*role == "outer") {
      outer = std::move(enclosed);
    } else if (outer.valid() && enclosed.valid()) {
      std::ignore = relay->Carry(context, std::exchange(outer, {}), std::move(enclosed), patience);
    }
  }
  close(STDIN_FILENO);
  relay->AwaitIdle();
  return {};
}

}  // namespace
}  // namespace sluice::node

int main(int argc, char** argv) {
  if (argc != 4) {
    fmt::print(stderr, "sluice-tls is started by sluiced\n");
    return 2;
  }
  const sluice::Duration patience{sluice::ParseNumber<int64_t>(argv[3]).value_or(0)};
  const sluice::Status outcome = sluice::node::Serve({argv[1], argv[2]}, patience);
  if (outcome.ok()) return 0;
  sluice::SendPacket(STDIN_FILENO, outcome.refusal().ToString());
  return 1;
}
