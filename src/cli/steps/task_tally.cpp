#include "cli/steps/task_tally.h"

#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace sluice::cli {
namespace {

std::string Tasks(const IndexSet& ranks) {
  return fmt::format("task{} {}", ranks.size() == 1 ? "" : "s", ranks.ToString());
}

std::string HowItEnded(const node::FromNode::TaskExit& exit) {
  const int status = exit.wait_status();
  if (exit.out_of_memory()) return "Out Of Memory";
  if (!WIFSIGNALED(status)) return fmt::format("Exited with exit code {}", WEXITSTATUS(status));
  return fmt::format("{}{}", strsignal(WTERMSIG(status)),
                     WCOREDUMP(status) ? " (core dumped)" : "");
}

}  // namespace

v1::ExitStatus ExitOf(int wait_status) {
  v1::ExitStatus exit;
  if (WIFSIGNALED(wait_status)) {
    exit.set_signal(WTERMSIG(wait_status));
  } else {
    exit.set_code(WEXITSTATUS(wait_status));
  }
  return exit;
}

int ShellStatus(const v1::ExitStatus& exit) {
  return exit.signal() != 0 ? 128 + exit.signal() : exit.code();
}

TaskTally::TaskTally(const StepLayout& layout) : layout_(layout) {
  for (uint32_t rank = 0; rank < layout.tasks; ++rank) running_.Add(rank);
}

bool TaskTally::Record(size_t part, const node::FromNode::TaskExit& exit) {
  const bool failed = exit.wait_status() != 0 || exit.out_of_memory();
  running_.Remove(exit.rank());
  (failed ? failed_ : exited_).Add(exit.rank());
  if (!failed) return false;
  const v1::ExitStatus status =
      ExitOf(exit.out_of_memory() ? W_EXITCODE(1, 0) : exit.wait_status());
  if (ShellStatus(status) > ShellStatus(worst_)) worst_ = status;
  any_forced_ = any_forced_ || status.signal() == SIGTERM || status.signal() == SIGKILL;
  // As in a shell's pipeline, that is how a task learns that nobody listens.
  if (status.signal() != SIGPIPE) untold_[{part, HowItEnded(exit)}].Add(exit.rank());
  return true;
}

void TaskTally::Lose(size_t part) {
  for (const uint32_t rank : layout_.parts[part].ranks) {
    if (running_.Contains(rank)) lost_.Add(rank);
    running_.Remove(rank);
  }
}

std::vector<std::string> TaskTally::TakeFailures() {
  std::vector<std::string> lines;
  for (const auto& [key, ranks] : std::exchange(untold_, {})) {
    lines.push_back(
        fmt::format("error: {}: {}: {}", layout_.parts[key.first].node, Tasks(ranks), key.second));
  }
  return lines;
}

std::vector<std::string> TaskTally::Status() const {
  const std::pair<const IndexSet*, std::string_view> groups[] = {{&running_, "running"},
                                                                 {&lost_, "unknown"},
                                                                 {&failed_, "exited abnormally"},
                                                                 {&exited_, "exited"}};
  std::vector<std::string> lines;
  for (const auto& [ranks, state] : groups) {
    if (ranks->empty()) continue;
    lines.push_back(fmt::format("StepId={} {}: {}", layout_.Name(), Tasks(*ranks), state));
  }
  return lines;
}

}  // namespace sluice::cli
