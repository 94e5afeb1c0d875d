// SlurmctldPort, which has both gRPC and, as in Slurm, the metrics' plain HTTP.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/base/file.h"
#include "common/base/types.h"
#include "common/tls/relay.h"
#include "ctld/rpc/connection_tally.h"

namespace sluice::rpc {

// Accepts connections on a thread of its own, and tells them apart by their first bytes.
class Listener {
 public:
  struct Port {
    // Empty is every address.
    std::string host;
    uint16_t number = 0;
    // A connection is dropped when its peer's host has not taken a write for so long; 0 is never.
    Duration patience{0};
    size_t max_host_connections = 0;
    // If there is one, nothing is served without TLS.
    std::optional<tls::Context> tls;
  };

  struct Options {
    Port port;
    // Nothing has been read from the socket. Neither of these may block.
    std::function<void(Fd)> on_http2;
    // `head` is the request up to its empty line.
    std::function<void(Fd, std::string head)> on_http1;
  };

  static Result<std::unique_ptr<Listener>> Start(Options options);

  Listener(Options options, Fd socket, Fd stop, std::unique_ptr<tls::Relay> relay);
  ~Listener();

  // Connections with TLS last until the listener is destroyed.
  void Stop();

 private:
  struct Stranger;

  void Run();
  // Returns whether the listener is done with it.
  bool Hear(Stranger& stranger);
  bool Unwrap(Stranger& stranger);
  void TurnAway(const Fd& socket, const Refusal& why);

  const Options options_;
  const Fd socket_;
  const Fd stop_;
  const std::unique_ptr<tls::Relay> relay_;
  ConnectionTally tally_{options_.port.max_host_connections};
  std::chrono::steady_clock::time_point next_complaint_;
  std::thread thread_{[this] { Run(); }};
};

}  // namespace sluice::rpc
