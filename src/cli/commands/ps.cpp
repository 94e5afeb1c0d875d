#include "cli/commands/commands.h"
#include "cli/format/process_list.h"
#include "cli/steps/node_processes.h"

namespace sluice::cli {
namespace {

struct Query {
  bool json = false;
  bool no_header = false;
};

constexpr Option<Query> kOptions[] = {
    {"json", 0, "", "", "one JSON object", Store<&Query::json>},
    {"noheader", 0, "", "", "no header", Store<&Query::no_header>},
};

}  // namespace

Verdict Ps(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  const Syntax syntax{.synopsis = "ps [OPTION...] NODE", .help_letter = 'h'};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query, operands));
  if (operands.size() != 1 || operands.front().empty() || !IsUtf8(operands.front()))
    return Verdict::Error("one node must be named").Hint("as in: sluice ps node03");
  const std::string& node = operands.front();
  const auto processes = FetchProcesses(node, client);
  if (!processes.ok()) return Verdict::Failed(node + ": ", processes.refusal(), true);
  const int64_t now = ToUnix(WallClock());
  Print(query.json ? ProcessJson(*processes, node, now)
                   : ProcessTable(*processes, node, now, !query.no_header));
  return {};
}

}  // namespace sluice::cli
