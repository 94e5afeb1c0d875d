#include "ctld/rpc/transport.h"

#include <sys/epoll.h>

#include <array>
#include <span>
#include <thread>

#include "ctld/rpc/connection.h"

namespace sluice::rpc {
namespace {

using Clock = std::chrono::steady_clock;

// For the peers to take the last answers and hang up.
constexpr std::chrono::milliseconds kLastWrites{200};

class Http2Server final : public Server {
 public:
  explicit Http2Server(const Options& options)
      : board_(std::make_shared<Switchboard>(options.max_message_size, options.serve)) {}

  ~Http2Server() override {
    if (listener_) listener_->Stop();
    if (!thread_.joinable()) return;
    board_->Post([this] {
      deadline_ = Clock::now() + kLastWrites;
      for (const auto& [socket, connection] : Connections()) connection->Wind();
    });
    thread_.join();
  }

  Status Listen(const Options& options) {
    epoll_event bell{.events = EPOLLIN, .data = {.fd = board_->bell.get()}};
    if (epoll_ctl(board_->epoll.get(), EPOLL_CTL_ADD, bell.data.fd, &bell) != 0)
      return SystemFailure("epoll");
    ASSIGN_OR_RETURN(listener_,
                     Listener::Start({options.port, std::bind_front(&Http2Server::Admit, this),
                                      options.serve_http}));
    thread_ = std::thread([this] { Run(); });
    return {};
  }

 private:
  using BySocket = std::unordered_map<int, std::shared_ptr<Connection>>;

  BySocket Connections() {
    const std::lock_guard lock(mutex_);
    return connections_;
  }

  // The request has mostly come with the connection, so the listener's thread takes it in.
  void Admit(Fd socket) {
    const int number = socket.get();
    auto connection = std::make_shared<Connection>(board_, std::move(socket));
    std::unique_lock lock(mutex_);
    connections_[number] = std::move(connection);
    lock.unlock();
    Attend(number);
  }

  void Attend(int socket) {
    std::unique_lock lock(mutex_);
    const auto found = connections_.find(socket);
    if (found == connections_.end()) return;
    const std::shared_ptr<Connection> connection = found->second;
    lock.unlock();
    const Switchboard::Shift shift(*board_);
    if (connection->Attend()) return;
    // Before its number can be given to another.
    lock.lock();
    const auto entry = connections_.find(socket);
    if (entry != connections_.end() && entry->second == connection) connections_.erase(entry);
    lock.unlock();
    connection->Close();
  }

  bool IsDone() {
    const std::lock_guard lock(mutex_);
    return deadline_ && (connections_.empty() || Clock::now() >= *deadline_);
  }

  void Run() {
    while (!IsDone()) {
      std::array<epoll_event, 64> events;
      const int count =
          epoll_wait(board_->epoll.get(), events.data(), events.size(), deadline_ ? 10 : -1);
      for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
        if (event.data.fd != board_->bell.get()) {
          Attend(event.data.fd);
          continue;
        }
        const Switchboard::Shift shift(*board_);
        board_->RunPosted();
      }
    }
    const Switchboard::Shift shift(*board_);
    for (const auto& [socket, connection] : Connections()) connection->Close();
    board_->Close();
  }

  const std::shared_ptr<Switchboard> board_;
  std::mutex mutex_;
  BySocket connections_;
  // The thread's.
  std::optional<Clock::time_point> deadline_;
  std::thread thread_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::Start(const Options& options) {
  auto server = std::make_unique<Http2Server>(options);
  RETURN_IF_REFUSED(server->Listen(options));
  return {std::move(server)};
}

}  // namespace sluice::rpc
