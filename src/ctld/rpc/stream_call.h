// A gRPC call as a stream of an HTTP/2 connection.
#pragma once

#include <list>
#include <memory>
#include <string>

#include "ctld/rpc/connection.h"

namespace sluice::rpc {

class StreamCall final : public Call, public std::enable_shared_from_this<StreamCall> {
 public:
  StreamCall(std::shared_ptr<Connection> connection, int32_t stream)
      : connection_(std::move(connection)), stream_(stream) {}
  ~StreamCall() override { board().Release(reserved_); }

  const std::string& method() const override { return method_; }
  std::string_view credential() const override { return credential_; }
  std::string_view token() const override { return token_; }
  std::string peer() const override { return connection_->peer_; }

  void Read(std::function<void(std::optional<std::string>)> then) override;
  void Write(std::string_view message, std::function<void()> sent) override;
  void WhenOver(std::function<void()> then) override;
  void Reply(std::string_view message) override;
  void Finish(Status status) override;

  // The rest is for the connection, which holds its lock.
  bool has_answer() const { return has_responded_ || end_.has_value(); }
  void OnHeader(std::string_view name, std::string_view value);
  void OnHead();
  void OnData(std::string_view bytes);
  void OnLastWord();
  void OnOver();

 private:
  struct Outgoing {
    std::string bytes;
    std::function<void()> sent;
  };

  Switchboard& board() const { return *connection_->board_; }
  nghttp2_session* session() const { return connection_->session_.get(); }
  bool Reserve(size_t bytes);
  void Deliver();
  void Refuse(Refusal why);
  void Enqueue(std::string_view message, std::function<void()> sent);
  void End(Status status);
  ssize_t Fill(uint8_t* buffer, size_t room, uint32_t& flags);
  void SubmitStatus(const Status& status);

  const std::shared_ptr<Connection> connection_;
  const int32_t stream_;
  std::string method_;
  std::string credential_;
  std::string token_;
  bool is_grpc_ = false;

  // Of the switchboard's budget.
  size_t reserved_ = 0;
  // The first `taken_` bytes have been read.
  std::string incoming_;
  size_t taken_ = 0;
  bool has_said_all_ = false;
  std::function<void(std::optional<std::string>)> reader_;

  // The first `copied_` bytes of the first have gone out.
  std::list<Outgoing> outgoing_;
  size_t copied_ = 0;
  bool has_responded_ = false;
  std::optional<Status> end_;
  bool is_over_ = false;
  std::function<void()> when_over_;
};

}  // namespace sluice::rpc
