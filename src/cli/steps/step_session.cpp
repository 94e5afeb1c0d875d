#include "cli/steps/step_session.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "cli/steps/task_input.h"
#include "cli/steps/task_output.h"
#include "cli/steps/task_tally.h"
#include "cli/steps/terminal.h"

namespace sluice::cli {
namespace {

using node::FromNode;

// Tasks that fail within this time are reported together.
constexpr std::chrono::milliseconds kGatherTime{100};
// Two signals within this time belong together.
constexpr Duration kSignalPair{1};
// How long the nodes and the reader are waited for once srun has been told to go.
constexpr Duration kLastWords{5};

class Session {
 public:
  Session(std::span<const v1::Access> accesses, const StepLayout& layout,
          const NodeLinks::Purpose& purpose, const SessionOptions& options, Client& client)
      : layout_(layout),
        options_(options),
        links_(accesses, client, purpose,
               [this](size_t part, FromNode& message) { Receive(part, message); }),
        input_(options.input, options.input_rank, layout),
        output_({.output = options.output,
                 .error = options.error,
                 .label_width = options.label ? std::to_string(layout.tasks - 1).size() : 0,
                 .raw = options.pty}),
        tally_(layout),
        started_(layout.parts.size()) {}

  StepEnd Run(SignalQueue& signals) {
    while (links_.open_count() > 0 && Now() < leave_at_) Turn(signals);
    TellFailures();
    if (tally_.any_forced() && !options_.only_watches && !ended_by_nodes_) {
      Inform("Force Terminated StepId=" + layout_.Name());
    }
    while (!output_.IsWritten() && Now() < leave_at_) Turn(signals);
    CheckOutput();
    while (!output_.IsWritten() && Now() < leave_at_) Turn(signals);

    if (ShellStatus(end_.exit) == 0) end_.exit = tally_.worst();
    if (ShellStatus(end_.exit) == 0 && (failed_ || links_.open_count() > 0)) end_.exit.set_code(1);
    return end_;
  }

 private:
  void Turn(SignalQueue& signals) {
    std::array<pollfd, 3> others{{{.fd = signals.fd(), .events = POLLIN},
                                  {.fd = output_.bell().fd(), .events = POLLIN},
                                  {.fd = input_.Wanted(links_), .events = POLLIN}}};
    links_.Pump(others, std::min({tell_at_, kill_at_, leave_at_}),
                [this] { return output_.HasRoom(); });
    if (others[0].revents != 0) Handle(signals.Take());
    if (others[1].revents != 0) output_.bell().Reset();
    if (others[2].revents != 0) input_.Forward(links_);
    CheckOutput();
    if (Now() >= tell_at_) TellFailures();
    if (Now() >= kill_at_) KillStragglers();
  }

  void Receive(size_t part, FromNode& message) {
    switch (message.kind_case()) {
      case FromNode::kStarted:
        started_[part] = true;
        return input_.Taken(part, 0);
      case FromNode::kInputTaken:
        return input_.Taken(part, message.input_taken());
      case FromNode::kOutput:
        return Show(*message.mutable_output());
      case FromNode::kExit:
        return TaskEnded(part, message.exit());
      case FromNode::kEnding:
        return EndBegun(message.ending());
      case FromNode::kRelay:
        return PassOn(part, *message.mutable_relay());
      case FromNode::kAbort:
        if (!ending_) end_.exit.set_code(message.abort() & 0xFF);
        return TerminateAndSaySo(SIGKILL);
      case FromNode::kRefused:
        return PartFailed(part, message.refused());
      default:
        return;
    }
  }

  void Show(FromNode::Output& output) {
    const auto only = output.is_error() ? options_.error_rank : options_.output_rank;
    if (only && only != output.rank()) return;
    output_.Write(output.rank(), output.is_error(), std::move(*output.mutable_data()));
  }

  void PassOn(size_t sender, node::Relay& relay) {
    node::ToNode message;
    message.mutable_relay()->Swap(&relay);
    if (message.relay().has_to_part()) return links_.SendTo(message.relay().to_part(), message);
    links_.Send(message, [sender](size_t part) { return part != sender; });
  }

  void TaskEnded(size_t part, const FromNode::TaskExit& exit) {
    output_.EndTask(exit.rank());
    if (tally_.Record(part, exit)) tell_at_ = std::min(tell_at_, Now() + kGatherTime);
    if (options_.wait_after_first > Duration{0}) {
      kill_at_ = std::min(kill_at_, Now() + options_.wait_after_first);
    }
  }

  void TellFailures() {
    const bool any = std::exchange(tell_at_, kNever) != kNever;
    for (const std::string& line : tally_.TakeFailures()) {
      if (!options_.only_watches) output_.Say(line);
    }
    if (any && options_.kill_on_bad_exit) TerminateAndSaySo(SIGTERM);
  }

  void KillStragglers() {
    kill_at_ = kNever;
    if (ending_ || !tally_.any_running()) return;
    Inform(fmt::format("First task exited {}s ago", options_.wait_after_first.count()));
    for (const std::string& line : tally_.Status()) Inform(line);
    TerminateAndSaySo(SIGKILL);
  }

  void EndBegun(const FromNode::Ending& ending) {
    if (ending.cause() == FromNode::Ending::NODE_FAILURE) {
      for (size_t part = 0; part < links_.size(); ++part) {
        if (links_.is_open(part) && links_.node(part) == ending.failed_node()) links_.Close(part);
      }
      NodeFailed(ending.failed_node());
    }
    if (std::exchange(ending_, true)) return;
    ended_by_nodes_ = true;
    Inform(fmt::format("Job step aborted: Waiting up to {} seconds for job step to finish.",
                       options_.kill_wait.count() + 2));
  }

  void NodeFailed(const std::string& node) {
    failed_ = true;
    if (std::ranges::count(failed_nodes_, node) != 0) return;
    failed_nodes_.push_back(node);
    output_.Say("error: Node failure on " + node);
  }

  void PartFailed(size_t part, const FromNode::Refused& refused) {
    failed_ = true;
    tally_.Lose(part);
    const std::string& node = links_.node(part);
    if (options_.only_watches) {
      return output_.Say(
          fmt::format("error: Attach on node {} failed: {}", node, Explain(refused)));
    }
    if (started_[part] && IsLost(refused)) {
      NodeFailed(node);
      if (!options_.no_kill) Terminate(SIGKILL);
      return;
    }
    output_.Say(fmt::format("error: Task launch for StepId={} failed on node {}: {}",
                            layout_.Name(), node, Explain(refused)));
    if (!std::exchange(end_.needs_cancelling, true)) {
      output_.Say("error: Application launch failed: " + Explain(refused));
    }
    end_.exit.set_code(1);
    Terminate(SIGKILL);
  }

  void CheckOutput() {
    const int error = output_.error();
    if (error == 0 || std::exchange(output_failed_, true)) return;
    if (error != EPIPE) {
      failed_ = true;
      output_.Say(fmt::format("error: Unable to write the output: {}", std::strerror(error)));
    }
    if (options_.only_watches) return Leave(SIGPIPE, Duration{0});
    Terminate(SIGPIPE);
  }

  void Handle(const std::vector<int>& signals) {
    if (std::ranges::count(signals, SIGCONT) != 0) continued_at_ = Now();
    for (const int signal : signals) {
      node::ToNode message;
      if (signal == SIGCONT || signal == SIGWINCH) {
        *message.mutable_resize() = TerminalSize();
        if (options_.pty) links_.Send(message);
      } else if (options_.only_watches || links_.open_count() == 0) {
        Leave(signal, Duration{0});
      } else if (signal == SIGUSR1 || signal == SIGUSR2 ||
                 (signal == SIGINT &&
                  options_.interrupt == SessionOptions::Interrupt::kIsPassedOn)) {
        message.set_signal(signal);
        links_.Send(message);
      } else if (signal == SIGINT) {
        Interrupt();
      } else if (signal == SIGTERM && Now() < continued_at_ + kSignalPair) {
        // That is how a job is ended, and its tasks are owed KillWait.
        if (!ending_) Terminate(SIGTERM);
        leave_at_ = std::min(leave_at_, Now() + options_.kill_wait + kLastWords);
      } else {
        Force();
      }
    }
  }

  void Interrupt() {
    if (interrupted_) return Force();
    const bool again = Now() < std::exchange(interrupt_at_, Now()) + kSignalPair;
    if (again || options_.interrupt == SessionOptions::Interrupt::kEndsStep) {
      Inform("sending Ctrl-C to StepId=" + layout_.Name());
      interrupted_ = true;
      output_.StopWaiting();
      return Terminate(SIGINT);
    }
    Inform("interrupt (one more within 1 sec to abort)");
    for (const std::string& line : tally_.Status()) Inform(line);
  }

  void Force() {
    if (leave_at_ != kNever) return Leave(SIGKILL, Duration{0});
    Inform("forcing job termination");
    Terminate(SIGKILL);
    Leave(SIGKILL, kLastWords);
  }

  void Leave(int signal, Duration patience) {
    end_.exit.Clear();
    end_.exit.set_signal(signal);
    output_.StopWaiting();
    leave_at_ = Now() + patience;
  }

  void TerminateAndSaySo(int signal) {
    if (ending_ || !tally_.any_running()) return;
    Inform("Terminating StepId=" + layout_.Name());
    Terminate(signal);
  }

  void Terminate(int signal) {
    ending_ = true;
    node::ToNode message;
    message.set_terminate(signal);
    links_.Send(message);
  }

  void Inform(std::string_view text) {
    if (!options_.quiet) output_.Say(text);
  }

  const StepLayout& layout_;
  const SessionOptions& options_;
  NodeLinks links_;
  TaskInput input_;
  TaskOutput output_;
  TaskTally tally_;
  std::vector<bool> started_;
  std::vector<std::string> failed_nodes_;

  // An exit that is set here counts for more than the tasks'.
  StepEnd end_;
  bool ending_ = false;
  bool ended_by_nodes_ = false;
  bool failed_ = false;
  bool output_failed_ = false;
  bool interrupted_ = false;
  Instant interrupt_at_ = Instant::min();
  Instant continued_at_ = Instant::min();
  Instant tell_at_ = kNever;
  Instant kill_at_ = kNever;
  Instant leave_at_ = kNever;
};

}  // namespace

SignalQueue StepSignals() {
  return SignalQueue({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCONT, SIGWINCH});
}

StepEnd RunSession(std::span<const v1::Access> accesses, const StepLayout& layout,
                   const NodeLinks::Purpose& purpose, const SessionOptions& options,
                   SignalQueue& signals, Client& client) {
  std::optional<RawTerminal> terminal;
  if (options.pty) terminal.emplace();
  return Session(accesses, layout, purpose, options, client).Run(signals);
}

}  // namespace sluice::cli
