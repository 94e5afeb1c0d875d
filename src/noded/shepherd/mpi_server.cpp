#include "noded/shepherd/mpi_server.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/plumbing.h"

namespace sluice::node {
namespace {

constexpr size_t kMaxBacklog = size_t{16} << 20;

[[noreturn]] void ExecServer(const MpiServer::Setting& setting, const std::vector<Fd>& sockets) {
  std::vector<int> fds = {-1, -1, setting.standard_error};
  for (const Fd& socket : sockets) fds.push_back(socket.get());
  KeepOnly(fds);
  BeginSession();
  const std::string& program = setting.step.mpi_server();
  if (BecomeOwner(setting.owner).ok() && mkdir(setting.scratch_folder.c_str(), 0700) == 0)
    Exec(program, {program}, setting.environment.entries());
  PrintError(STDERR_FILENO, fmt::format("cannot start {}: {}", program, std::strerror(errno)));
  _exit(kCannotRun);
}

}  // namespace

Result<pid_t> MpiServer::Start(const Container& container, const Setting& setting) {
  std::vector<Fd> theirs;
  for (int i = 0; i <= (setting.step.pmi_sockets() ? setting.step.tasks_size() : 0); ++i) {
    ASSIGN_OR_RETURN(Conduit sockets, MakeSockets(SOCK_STREAM));
    (i == 0 ? socket_ : task_sockets_.emplace_back()) = std::move(sockets.ours);
    theirs.push_back(std::move(sockets.theirs));
  }
  const pid_t pid = container.Fork();
  if (pid < 0) return SystemFailure("cannot start the MPI server");
  if (pid == 0) ExecServer(setting, theirs);
  ToMpiServer message;
  message.mutable_begin()->set_world(setting.step.launch().mpi_world());
  message.mutable_begin()->set_part(setting.step.part());
  message.mutable_begin()->set_scratch_folder(setting.scratch_folder);
  Send(message);
  return pid;
}

void MpiServer::Send(const ToMpiServer& message) {
  if (!running()) return;
  writer_.Put(message.SerializeAsString());
  if (!writer_.Flush(socket_.get())) writer_ = FrameWriter();
}

void MpiServer::Dismiss() { shutdown(socket_.get(), SHUT_WR); }

void MpiServer::Watch(Poller& poller, const std::function<void(const FromNode&)>& pass) {
  if (writer_.backlog() > 0) {
    poller.Add(socket_.get(), POLLOUT, [this] {
      if (!writer_.Flush(socket_.get())) writer_ = FrameWriter();
    });
  }
  if (pass) poller.Add(socket_.get(), POLLIN, [this, pass] { Hear(pass); });
}

void MpiServer::Hear(const std::function<void(const FromNode&)>& pass) {
  const bool open = reader_.Fill(socket_.get());
  while (const std::optional<std::string_view> frame = reader_.Next()) {
    FromMpiServer message;
    if (!message.ParseFromArray(frame->begin(), static_cast<int>(frame->size()))) continue;
    if (message.has_ready()) ready_ = std::move(*message.mutable_ready());
    FromNode passed;
    if (message.has_relay()) passed.mutable_relay()->Swap(message.mutable_relay());
    if (message.has_abort()) passed.set_abort(message.abort());
    if (passed.kind_case() != FromNode::KIND_NOT_SET) pass(passed);
  }
  if (open) return;
  socket_.Reset();
  writer_ = FrameWriter();
}

bool MpiServer::HasRoom() const { return writer_.backlog() < kMaxBacklog; }

Fd MpiServer::TakeSocket(int index) {
  return std::cmp_less(index, task_sockets_.size()) ? std::move(task_sockets_[index]) : Fd();
}

std::vector<std::string> MpiServer::Variables(int index) const {
  if (!ready_ || index >= ready_->tasks_size()) return {};
  const auto& variables = ready_->tasks(index).environment();
  return {variables.begin(), variables.end()};
}

}  // namespace sluice::node
