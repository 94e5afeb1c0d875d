#include "noded/shepherd/scribe.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <map>

#include "common/base/strings.h"
#include "common/base/unix_socket.h"
#include "noded/shepherd/as_owner.h"
#include "noded/shepherd/plumbing.h"
#include "noded/shepherd/task_output.h"

namespace sluice::node {
namespace {

class Scribe {
 public:
  Scribe(const Plan::Owner& owner, const StepPlan& step) : owner_(owner), step_(step) {}

  Status Run() {
    RETURN_IF_REFUSED(BecomeOwner(owner_));
    umask(step_.launch().umask());
    for (const StepPlan::Task& task : step_.tasks()) {
      for (int number = 0; number < task.streams_size(); ++number) {
        if (task.streams(number).route() != StepPlan::Stream::FILE) continue;
        ASSIGN_OR_RETURN(const Fd end, Open(task.rank(), number, task.streams(number).path()));
        if (!SendPacket(kKeptFd, kOpened, end.get())) return SystemFailure("cannot pass on a file");
      }
    }
    if (!labelled_.empty()) Transcribe();
    return {};
  }

 private:
  Result<Fd> Open(uint32_t rank, int number, const std::string& path) {
    if (number == STDIN_FILENO) return OpenStream(path, O_RDONLY);
    Fd& file = files_[path];
    if (!file.valid()) {
      ASSIGN_OR_RETURN(file, OpenStream(path, OutputFlags(step_.launch().append())));
    }
    if (!step_.launch().label()) return Duplicate(file);
    ASSIGN_OR_RETURN(Conduit pipe, MakePipe(owner_, false));
    output_.Add(rank, number == STDERR_FILENO, std::move(pipe.ours), true);
    labelled_[{rank, number == STDERR_FILENO}] = file.get();
    return std::move(pipe.theirs);
  }

  void Transcribe() {
    for (bool ended = false; !ended;) {
      Poller poller;
      output_.Watch(poller);
      poller.Add(kKeptFd, POLLIN, [&] { ended = true; });
      poller.Wait(kForever);
    }
    for (const StepPlan::Task& task : step_.tasks()) output_.Drain(task.rank());
    while (!output_.idle()) output_.Advance();
  }

  void Write(const FromNode::Output& output) {
    const size_t width = fmt::formatted_size("{}", std::max(step_.launch().total_tasks(), 1U) - 1);
    std::string_view data = output.data();
    if (data.ends_with('\n')) data.remove_suffix(1);
    std::string text;
    for (const std::string_view line : Split(data, '\n'))
      text += fmt::format("{:{}}: {}\n", output.rank(), width, line);
    // A task that writes to a full disk by itself goes on too.
    (void)WriteAll(labelled_[{output.rank(), output.is_error()}], text);
  }

  const Plan::Owner& owner_;
  const StepPlan& step_;
  std::map<std::string, Fd> files_;
  std::map<std::pair<uint32_t, bool>, int> labelled_;
  TaskOutput output_{[this](const FromNode& message) { Write(message.output()); }};
};

}  // namespace

void RunScribe(const Plan::Owner& owner, const StepPlan& step, int socket) {
  KeepOnly({-1, -1, -1, socket});
  if (const Status done = Scribe(owner, step).Run(); !done.ok())
    SendPacket(kKeptFd, done.refusal().message().substr(0, PATH_MAX));
  _exit(EXIT_SUCCESS);
}

}  // namespace sluice::node
