// scontrol token, and creating and deleting nodes.
#include "cli/client/site_methods.h"
#include "cli/commands/scontrol.h"

namespace sluice::cli::scontrol {

Verdict IssueToken(Session& session, Words words) {
  v1::TokenRequest request;
  for (const std::string& word : words) {
    const auto [key, value] = SplitOnce(word, '=');
    if (EqualsIgnoringCase(key, "username") && !value.value_or("").empty()) {
      request.set_user(std::string(*value));
    } else if (EqualsIgnoringCase(key, "lifespan") && value) {
      const bool endless = ListContains("infinite,unlimited", ToLower(*value));
      request.set_lifespan(endless ? INT32_MAX : ParseNumber<uint32_t>(*value).value_or(0));
      if (request.lifespan() == 0)
        return Verdict::Plain("Invalid option: `{}`", word).Hint("a lifespan is in seconds");
    } else {
      return Verdict::Plain("Invalid option: `{}`", word);
    }
  }
  const auto token = session.client.Call(kIssueToken, request);
  RETURN_IF_REFUSED(Done("Error fetching token: ", token));
  PrintLine("SLURM_JWT={}", token->jwt());
  return {};
}

Verdict CreateNodes(Session& session, Words words) {
  std::vector<Assignment> assignments;
  RETURN_IF_REFUSED(ParseAssignments(words, assignments));
  std::string names;
  std::string rest;
  for (const auto& [word, key, sign, value] : assignments) {
    if (!sign.empty() || value.find_first_of("\"\r\n") != std::string::npos)
      return Verdict::Error("Invalid input: {}", word);
    if (Keyword{"NodeName", 4}.Matches(key)) {
      names = value;
    } else {
      const bool has_blank = value.find_first_of(" \t") != std::string::npos;
      rest += fmt::format(" {0}={1}{2}{1}", key, has_blank ? "\"" : "", value);
    }
  }
  v1::CreateNodesRequest request;
  request.set_line("NodeName=" + names + rest);
  return Done("Error creating the node(s): ", session.client.Call(kCreateNodes, request));
}

Verdict DeleteNodes(Session& session, Words words) {
  std::vector<Assignment> assignments;
  if (!ParseAssignments(words, assignments).ok() || assignments.size() != 1)
    return Verdict::Error("Proper format is 'delete <ENTITY>=<ID>' or 'delete <ENTITY> <ID>'");
  v1::DeleteNodesRequest request;
  request.set_nodes(assignments.front().value);
  return Done(fmt::format("delete_node {}: ", words.front()),
              session.client.Call(kDeleteNodes, request));
}

}  // namespace sluice::cli::scontrol
