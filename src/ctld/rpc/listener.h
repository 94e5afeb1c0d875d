// SlurmctldPort, which has both gRPC and, as in Slurm, the metrics' plain HTTP.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "common/base/file.h"
#include "common/base/types.h"

namespace sluice::rpc {

// Accepts connections on a thread of its own, and tells them apart by their first bytes.
class Listener {
 public:
  struct Options {
    // Empty is every address.
    std::string host;
    uint16_t port = 0;
    // A connection is dropped when its peer's host has not taken a write for so long; 0 is never.
    Duration patience{0};
    // Nothing has been read from the socket. Neither of these may block.
    std::function<void(int listener, Fd)> on_http2;
    // `head` is the request up to its empty line.
    std::function<void(Fd, std::string head)> on_http1;
  };

  static Result<std::unique_ptr<Listener>> Start(Options options);

  Listener(Options options, Fd socket, Fd stop);
  ~Listener();

 private:
  struct Stranger;

  void Run();
  // Returns whether the listener is done with it.
  bool Hear(Stranger& stranger) const;

  const Options options_;
  const Fd socket_;
  const Fd stop_;
  std::thread thread_{[this] { Run(); }};
};

}  // namespace sluice::rpc
