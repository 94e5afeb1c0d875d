#include "noded/shepherd/step_streams.h"

#include <unistd.h>

#include "common/base/unix_socket.h"
#include "noded/shepherd/scribe.h"

namespace sluice::node {

using Stream = StepPlan::Stream;

Status StepStreams::Connect(const Plan::Owner& owner, TaskInput& input, TaskOutput& output) {
  const bool unbuffered = step_.launch().unbuffered();
  for (int index = 0; index < step_.tasks_size(); ++index) {
    const StepPlan::Task& task = step_.tasks(index);
    if (task.streams(STDIN_FILENO).route() == Stream::TERMINAL)
      RETURN_IF_REFUSED(ConnectTerminal(owner, index, input, output));
    for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      if (task.streams(number).route() == Stream::FILE) files_.push_back({index, number});
      if (task.streams(number).route() != Stream::SRUN) continue;
      ASSIGN_OR_RETURN(Conduit conduit, number == STDOUT_FILENO && unbuffered
                                            ? MakeTerminal(owner, true)
                                            : MakePipe(owner, number == STDIN_FILENO));
      tasks_[index][number] = std::move(conduit.theirs);
      number == STDIN_FILENO
          ? input.Add(task.rank(), std::move(conduit.ours))
          : output.Add(task.rank(), number == STDERR_FILENO, std::move(conduit.ours), !unbuffered);
    }
  }
  return {};
}

Status StepStreams::ConnectTerminal(const Plan::Owner& owner, int index, TaskInput& input,
                                    TaskOutput& output) {
  ASSIGN_OR_RETURN(Conduit conduit, MakeTerminal(owner, false));
  terminal_ = std::move(conduit.ours);
  Resize(terminal_, step_.launch().terminal());
  for (Fd& stream : tasks_[index]) {
    ASSIGN_OR_RETURN(stream, Duplicate(conduit.theirs));
  }
  ASSIGN_OR_RETURN(Fd keyboard, Duplicate(terminal_));
  ASSIGN_OR_RETURN(Fd screen, Duplicate(terminal_));
  input.Add(step_.tasks(index).rank(), std::move(keyboard));
  output.Add(step_.tasks(index).rank(), false, std::move(screen), false);
  return {};
}

Status StepStreams::TakeFile(int scribe) {
  const auto [index, number] = files_.front();
  files_.pop_front();
  TaskStreams& streams = tasks_[index];
  const std::optional<std::string> packet = ReceivePacket(scribe, &streams[number]);
  if (packet && packet != kOpened) return Failure("{}", *packet);
  if (!streams[number].valid()) return Failure("cannot open the tasks' files");
  if (number == STDOUT_FILENO &&
      step_.tasks(index).streams(STDERR_FILENO).route() == Stream::AS_OUTPUT) {
    ASSIGN_OR_RETURN(streams[STDERR_FILENO], Duplicate(streams[number]));
  }
  return {};
}

}  // namespace sluice::node
