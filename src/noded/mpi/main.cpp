// sluice-pmi: the PMI or PMIx server of one part of a step. sluice/node/mpi.proto says how it is
// started.
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "common/base/file.h"
#include "common/base/frames.h"
#include "noded/mpi/server.h"

namespace sluice::mpi {
namespace {

constexpr int kLink = 3;
constexpr int kFirstTask = 4;

class Program {
 public:
  Status Run() {
    while (writer_.Flush(kLink)) {
      std::vector<pollfd> watched = {Watch(kLink, writer_.backlog() > 0),
                                     Watch(wake_.get(), false)};
      for (const Task& task : tasks_)
        watched.push_back(Watch(task.socket.get(), !task.output.empty()));
      if (poll(watched.data(), watched.size(), -1) < 0 && errno != EINTR)
        return SystemFailure("poll");
      for (size_t i = 2; i < watched.size(); ++i) {
        if (watched[i].revents != 0) Serve(i - 2);
      }
      if (watched[1].revents != 0) RunPosted();
      if (watched[0].revents == 0) continue;
      const bool is_open = reader_.Fill(kLink);
      while (const std::optional<std::string_view> frame = reader_.Next())
        RETURN_IF_REFUSED(Obey(*frame));
      if (!is_open) break;
    }
    return {};
  }

 private:
  struct Task {
    Fd socket;
    std::string output;
  };

  static pollfd Watch(int fd, bool to_write) {
    return {.fd = fd, .events = static_cast<int16_t>(POLLIN | (to_write ? POLLOUT : 0))};
  }

  Status Obey(std::string_view frame) {
    node::ToMpiServer message;
    if (!message.ParseFromArray(frame.data(), static_cast<int>(frame.size())))
      return Failure("a message makes no sense");
    if (message.has_begin() && !mesh_) return Begin(message.begin());
    if (message.has_relay() && mesh_) mesh_->Receive(message.relay());
    return {};
  }

  Status Begin(const node::ToMpiServer::Begin& begin) {
    node::MpiWorld world;
    if (!world.ParseFromString(begin.world()) || !IsWhole(world) ||
        std::cmp_greater_equal(begin.part(), world.parts_size())) {
      return Failure("the description of the step makes no sense");
    }
    mesh_ = std::make_unique<Mesh>(std::move(world), begin.part(), [this](const auto& message) {
      writer_.Put(message.SerializeAsString());
    });
    const int count = mesh_->own().ranks_size();
    if (mesh_->world().kind() == node::MpiWorld::PMIX) {
      ASSIGN_OR_RETURN(server_, StartPmixServer(*mesh_, begin.scratch_folder(),
                                                std::bind_front(&Program::Post, this)));
    } else {
      for (int i = 0; i < count; ++i) tasks_.push_back({Fd(kFirstTask + i)});
      server_ = MakePmiServer(
          *mesh_, [this](size_t task, const std::string& bytes) { tasks_[task].output += bytes; });
    }
    node::FromMpiServer message;
    for (int i = 0; i < count; ++i) {
      ASSIGN_OR_RETURN(const std::vector<std::string> variables, server_->EnvironmentOf(i));
      message.mutable_ready()->add_tasks()->mutable_environment()->Assign(variables.begin(),
                                                                          variables.end());
    }
    writer_.Put(message.SerializeAsString());
    return {};
  }

  void Serve(size_t index) {
    Task& task = tasks_[index];
    std::array<char, 16 << 10> buffer;
    const ssize_t count = recv(task.socket.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return task.socket.Reset();
    if (count > 0 && !server_->Receive(index, {buffer.data(), static_cast<size_t>(count)})) {
      fmt::print(stderr, "sluice-pmi: error: task {} has sent what is not PMI\n",
                 mesh_->own().ranks(static_cast<int>(index)));
      return task.socket.Reset();
    }
    const ssize_t sent = send(task.socket.get(), task.output.data(), task.output.size(),
                              MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent > 0) task.output.erase(0, sent);
  }

  void Post(std::function<void()> function) {
    const std::lock_guard lock(mutex_);
    posted_.push_back(std::move(function));
    eventfd_write(wake_.get(), 1);
  }

  void RunPosted() {
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
    std::unique_lock lock(mutex_);
    const std::vector<std::function<void()>> functions = std::exchange(posted_, {});
    lock.unlock();
    for (const std::function<void()>& function : functions) function();
  }

  FrameReader reader_;
  FrameWriter writer_;
  Fd wake_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  std::mutex mutex_;
  std::vector<std::function<void()>> posted_;
  std::vector<Task> tasks_;
  std::unique_ptr<Mesh> mesh_;
  std::unique_ptr<Server> server_;
};

}  // namespace
}  // namespace sluice::mpi

int main() {
  // Signals to the step are meant for its tasks, which may need this server to end in good order.
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM})
    std::signal(signal, SIG_IGN);
  const sluice::Status status = sluice::mpi::Program().Run();
  if (status.ok()) return EXIT_SUCCESS;
  fmt::print(stderr, "sluice-pmi: error: {}\n", status.refusal().ToString());
  return EXIT_FAILURE;
}
