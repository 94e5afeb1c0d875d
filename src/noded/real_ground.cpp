#include "noded/real_ground.h"

#include <unistd.h>

#include <cerrno>

#include "common/base/unix_socket.h"

namespace sluice::node {
namespace {

constexpr int kShepherdTimeoutSeconds = 1;

class SocketLine final : public ShepherdLine {
 public:
  SocketLine(EventLoop& loop, Fd socket) : loop_(loop), socket_(std::move(socket)) {}
  ~SocketLine() override { loop_.Unwatch(socket_.get()); }

  void Listen(Listener listener) override {
    loop_.Watch(socket_.get(), [socket = socket_.get(), listener = std::move(listener)] {
      errno = 0;
      if (const std::optional<std::string> packet = ReceivePacket(socket)) {
        if (Progress progress; progress.ParseFromString(*packet)) listener(progress);
      } else if (errno != ECONNRESET) {
        // A reset only says that the shepherd left a command unread; its last words still come.
        listener(std::nullopt);
      }
    });
  }

  bool Send(const Command& command, int enclosed) override {
    return SendPacket(socket_.get(), command.SerializeAsString(), enclosed);
  }

 private:
  EventLoop& loop_;
  const Fd socket_;
};

class ThisMachine final : public Ground {
 public:
  ThisMachine(EventLoop& loop, const Spool& spool, Nursery& nursery)
      : loop_(loop), spool_(spool), nursery_(nursery) {}

  std::vector<std::string> AttemptFolders() override { return spool_.AttemptFolders(); }
  std::string FolderOf(const AttemptKey& key) override { return spool_.FolderOf(key); }
  Status CheckRoom() override { return spool_.CheckRoom(); }
  Status CreateRecord(const std::string& folder, const Plan& plan) override {
    return node::CreateRecord(folder, plan);
  }
  Result<Record> ReadRecord(const std::string& folder) override { return node::ReadRecord(folder); }
  void RemoveFolder(const std::string& folder) override { node::RemoveFolder(folder); }

  std::unique_ptr<ShepherdLine> Reach(const std::string& folder) override {
    Result<Fd> socket = ConnectTo(SocketPath(folder), kShepherdTimeoutSeconds);
    if (socket.ok()) return std::make_unique<SocketLine>(loop_, *std::move(socket));
    // Any other error leaves it unknown whether a shepherd lives, and a guess could run a job
    // twice.
    INVARIANT(errno == ECONNREFUSED || errno == ENOENT);
    return nullptr;
  }

  Result<std::unique_ptr<ShepherdLine>> Spawn(const std::string& folder,
                                              std::span<const Command> commands) override {
    const std::string path = SocketPath(folder);
    unlink(path.c_str());
    ASSIGN_OR_RETURN(const Fd listener, ListenAt(path));
    ASSIGN_OR_RETURN(Fd socket, ConnectTo(path, kShepherdTimeoutSeconds));
    std::unique_ptr<ShepherdLine> line = std::make_unique<SocketLine>(loop_, std::move(socket));
    for (const Command& command : commands) line->Send(command, -1);
    RETURN_IF_REFUSED(nursery_.Request(folder, listener));
    return line;
  }

  Time Now() override { return WallClock(); }
  void After(std::chrono::milliseconds delay, std::function<void()> task) override {
    loop_.After(delay, std::move(task));
  }

 private:
  EventLoop& loop_;
  const Spool& spool_;
  Nursery& nursery_;
};

}  // namespace

std::unique_ptr<Ground> RealGround(EventLoop& loop, const Spool& spool, Nursery& nursery) {
  return std::make_unique<ThisMachine>(loop, spool, nursery);
}

}  // namespace sluice::node
