// One HTTP/2 connection to the server, and the gRPC calls on it.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "common/http2/wire.h"
#include "ctld/rpc/switchboard.h"

namespace sluice::rpc {

class StreamCall;

// Whichever thread writes to a call also sends, so a reply does not wait for another to wake up.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<Switchboard> board, Fd socket);

  // Reads and sends what it can, and has the switchboard watch for more. False once the connection
  // is to be closed.
  bool Attend();

  // Sends what is left, and then tells the peer that there will be no more.
  void Wind();

  // Ends the calls that are left.
  void Close();

  void Flush();

 private:
  friend StreamCall;
  struct Callbacks;

  // These require the lock.
  bool IsLoneCommand() const;
  void Send();
  void Watch();
  void SendSoon();

  const std::shared_ptr<Switchboard> board_;
  const std::string peer_;
  // Also guards the calls.
  std::mutex mutex_;
  Fd socket_;
  http2::Session session_;
  std::unordered_map<int32_t, std::shared_ptr<StreamCall>> calls_;
  std::string unsent_;
  // What epoll has been asked for.
  uint32_t interest_ = 0;
  bool is_winding_ = false;
  bool is_corked_ = false;
};

}  // namespace sluice::rpc
