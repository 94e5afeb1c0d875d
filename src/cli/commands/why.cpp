#include "cli/commands/commands.h"
#include "cli/format/explanation.h"
#include "cli/options/selection.h"

namespace sluice::cli {
namespace {

struct Query {
  bool json = false;
};

constexpr Option<Query> kOptions[] = {
    {"json", 0, "", "", "a JSON object on a line for each job", Store<&Query::json>},
};

Verdict Explain(const v1::JobRef& job, const Query& query, Client& client) {
  const auto explanation = client.Call(kExplain, job);
  if (!explanation.ok()) return RefusedForJob(job, explanation.refusal());
  if (query.json) {
    Print(ExplanationJson(*explanation));
    return {};
  }
  std::vector<v1::Node> nodes;
  if (const NodeChoice choice{.nodes = NodesOfInterest(*explanation), .all = true};
      !choice.nodes.empty()) {
    RETURN_IF_REFUSED(FetchNodes(choice, client, nodes));
  }
  ASSIGN_OR_RETURN(const Display display, CurrentDisplay(client));
  Print(ExplanationText(*explanation, nodes, display));
  return {};
}

}  // namespace

Verdict Why(Words words, Client& client) {
  Query query;
  std::vector<std::string> operands;
  const Syntax syntax{.synopsis = "why [OPTION...] JOB...", .help_letter = 'h'};
  RETURN_IF_REFUSED(OptionTable<Query>(syntax, kOptions).Parse(words, query, operands));
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ParseJobNames(Join(operands), names));
  if (names.empty()) {
    return Verdict::Error("No job identification provided").Hint("as in: sluice why 7");
  }
  Verdict verdict;
  for (const JobName& name : names) {
    if (&name != &names.front() && !query.json) Print("\n");
    verdict += Explain(name.ref, query, client);
  }
  return verdict;
}

}  // namespace sluice::cli
