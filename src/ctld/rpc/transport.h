// gRPC as calls that carry bytes.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/file.h"
#include "common/base/result.h"
#include "ctld/rpc/listener.h"

namespace sluice::rpc {

// Any thread may use a call. Its callbacks run on the server's threads, and must not block.
class Call {
 public:
  virtual ~Call() = default;

  virtual const std::string& method() const = 0;
  virtual std::string_view credential() const = 0;
  // What follows "Bearer" in the header `authorization`.
  virtual std::string_view token() const = 0;
  // The address of its host.
  virtual std::string peer() const = 0;

  // One read at a time. It gives nothing once the peer has no more to say.
  virtual void Read(std::function<void(std::optional<std::string>)> then) = 0;

  // Messages go out in order. `sent` is not called if the peer has gone.
  virtual void Write(std::string_view message, std::function<void()> sent) = 0;

  // Calls `then` once the call has ended, by either side's doing; at once if it has.
  virtual void WhenOver(std::function<void()> then) = 0;

  // These end the call after what has been written. Only the first counts.
  virtual void Reply(std::string_view message) = 0;
  virtual void Finish(Status status) = 0;
};

using CallPtr = std::shared_ptr<Call>;

class Connection;

// While one lasts, what its thread writes to calls is held back, to go out in fewer packets.
class Cork {
 public:
  Cork();
  Cork(const Cork&) = delete;
  ~Cork();

 private:
  friend Connection;
  Cork* const outer_;
  std::vector<std::shared_ptr<Connection>> connections_;
};

class Server {
 public:
  struct Options {
    Listener::Port port;
    size_t max_message_size = 0;
    std::function<void(CallPtr)> serve;
    // As Listener's.
    std::function<void(Fd, std::string head)> serve_http;
  };
  static Result<std::unique_ptr<Server>> Start(const Options& options);

  // Ends the calls that are left. No callback runs afterwards.
  virtual ~Server() = default;
};

}  // namespace sluice::rpc
