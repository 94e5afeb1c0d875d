// TLS as a tunnel. Whoever uses a connection gets a plain unix socket, and a relay carries it over
// TCP. So gRPC and the steps' streams need know nothing of TLS, and a connection can still be
// handed to another process.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "common/base/file.h"
#include "common/base/types.h"
#include "common/tls/context.h"

namespace sluice::tls {

class Pump;

struct Ends {
  Fd plain;
  // For the relay.
  Fd inner;
};

// Neither end blocks. PeerAddress gives for `plain` what it gives for `outer`.
Result<Ends> EndsFor(const Fd& outer);

// One thread, for any number of connections.
class Relay {
 public:
  static Result<std::unique_ptr<Relay>> Start();

  Relay(Fd poller, Fd bell);
  // Drops the connections that are left.
  ~Relay();

  // `outer` is a connected TCP socket that does not block, and `patience` is WatchPeer's. A failed
  // handshake closes `inner` once its outcome is ready; if it failed with Error::kUnreachable,
  // another try may succeed.
  Result<std::future<Status>> Carry(const Context& context, Fd outer, Fd inner, Duration patience,
                                    const std::string& host = "");

  void AwaitIdle() const;

 private:
  void Run();

  const Fd poller_;
  const Fd bell_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Pump>> arrivals_;
  std::atomic<size_t> count_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

struct Tunnel {
  Fd plain;
  std::future<Status> handshake;
};

// For a client, through a relay that lasts as long as the process. `plain` may be written at once.
Result<Tunnel> Begin(const Trust& trust, Fd outer, const std::string& host, Duration patience);

// As Begin, and waits for the handshake.
Result<Fd> Secure(const Trust& trust, Fd outer, const std::string& host,
                  std::chrono::milliseconds time_to_answer);

}  // namespace sluice::tls
