#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/options/job_options.h"
#include "cli/options/selection.h"
#include "cli/steps/step_session.h"
#include "cli/steps/task_tally.h"

namespace sluice::cli {
namespace {

struct Order : SessionOptions {
  bool layout = false;
};

template <auto kMember>
Verdict Rank(Order& order, const Given& given) {
  order.*kMember = ParseNumber<uint32_t>(given.value);
  return order.*kMember ? Verdict() : NotANumber(given);
}

// clang-format off
constexpr Option<Order> kOptions[] = {
  {"layout", 0, "", "", "only say where the tasks are", Store<&Order::layout>},
  {"label", 'l', "", "", "put the rank before each line", Store<&Order::label>},
  {"input-filter", 0, "RANK", "", "send input only to this task", Rank<&Order::input_rank>},
  {"output-filter", 0, "RANK", "", "show only this task's output", Rank<&Order::output_rank>},
  {"error-filter", 0, "RANK", "", "show only this task's errors", Rank<&Order::error_rank>},
  {"pty", 0, "", "", "join the terminal of `srun --pty`", Store<&Order::pty>},
  {"quiet", 'Q', "", "", "print only errors", Store<&Order::quiet>},
  {"verbose", 'v', "", "", "", Ignore},
};
// clang-format on

void PrintLayout(const StepLayout& layout) {
  PrintLine("Job step layout:\n\t{} tasks, {} nodes ({})\n", layout.tasks, layout.parts.size(),
            layout.Hostlist());
  for (size_t index = 0; index < layout.parts.size(); ++index) {
    const StepLayout::Part& part = layout.parts[index];
    PrintLine("\tNode {} ({}), {} task(s): {}", index, part.node, part.ranks.size(),
              Join(part.ranks, " "));
  }
}

}  // namespace

Verdict Sattach(Words words, Client& client) {
  constexpr Syntax kSyntax{.synopsis = "[options] <jobid.stepid>", .help_letter = 'h'};
  Order order;
  std::vector<std::string> operands;
  RETURN_IF_REFUSED(OptionTable<Order>(kSyntax, kOptions).Parse(words, order, operands));
  const auto name = operands.size() == 1 ? ParseJobName(operands.front()) : std::nullopt;
  if (!name || name->step.empty()) {
    PrintLine("Usage: {} {}", ProgramName(), kSyntax.synopsis);
    return Verdict::Error("Failed to parse stepid from command line options");
  }
  constexpr std::string_view kLead = "Could not get job step info: ";
  const auto accesses = Reach(v1::Ticket::ATTACH, name->ref, name->step, client);
  if (!accesses.ok()) return Verdict::Failed(kLead, accesses.refusal(), true);
  const auto layout = StepLayout::Of(*accesses);
  if (!layout.ok()) return Verdict::Failed(kLead, layout.refusal(), true);
  if (order.layout) {
    PrintLayout(*layout);
    return {};
  }
  for (const auto& rank : {order.input_rank, order.output_rank, order.error_rank}) {
    if (rank >= layout->tasks) return Verdict::Error("The step has only {} tasks", layout->tasks);
  }

  ASSIGN_OR_RETURN(const Settings* settings, client.settings());
  order.only_watches = true;
  order.kill_wait = settings->kill_wait;
  order.pty = order.pty && isatty(STDIN_FILENO) != 0;
  if (order.pty) order.input_rank = 0;
  const auto attach = [&order](size_t, node::Visit& visit) {
    visit.mutable_attach()->set_with_input(true);
    if (order.input_rank) visit.mutable_attach()->set_input_rank(*order.input_rank);
  };
  SignalQueue signals = StepSignals();
  return Verdict::Exit(
      ShellStatus(RunSession(*accesses, *layout, attach, order, signals, client).exit));
}

}  // namespace sluice::cli
