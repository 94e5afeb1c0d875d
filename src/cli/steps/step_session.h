// Being with a step until it ends: its streams, its tasks' exits, and the signals meant for it.
#pragma once

#include <optional>
#include <span>

#include "cli/steps/node_links.h"
#include "cli/steps/step_layout.h"

namespace sluice::cli {

// The signals that a StepSession acts on.
SignalQueue StepSignals();

struct SessionOptions {
  enum class Interrupt : uint8_t { kReports, kEndsStep, kIsPassedOn };

  // As sattach: signals and failures end the session, and never the step.
  bool only_watches = false;

  // Negative for none.
  int input = 0;
  std::optional<uint32_t> input_rank;
  int output = 1;
  int error = 2;
  std::optional<uint32_t> output_rank;
  std::optional<uint32_t> error_rank;
  bool label = false;
  bool pty = false;
  bool quiet = false;

  Interrupt interrupt = Interrupt::kReports;
  bool kill_on_bad_exit = false;
  // A node's failure leaves the other tasks alone.
  bool no_kill = false;
  // 0 is for ever.
  Duration wait_after_first{0};
  Duration kill_wait{0};
};

struct StepEnd {
  v1::ExitStatus exit;
  // Some node may not know of the step, so only the controller can end it there.
  bool needs_cancelling = false;
};

// `purpose` launches the tasks, or attaches to them.
StepEnd RunSession(std::span<const v1::Access> accesses, const StepLayout& layout,
                   const NodeLinks::Purpose& purpose, const SessionOptions& options,
                   SignalQueue& signals, Client& client);

}  // namespace sluice::cli
