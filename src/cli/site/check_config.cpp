// sluice check-config.
#include <filesystem>
#include <nlohmann/json.hpp>

#include "cli/site/site_commands.h"
#include "common/base/strings.h"
#include "common/config/review.h"
#include "common/notation/hostlist.h"

namespace sluice::cli {
namespace {

using Json = nlohmann::ordered_json;
using Names = std::vector<std::string>;

struct Choices {
  bool json = false;
};

constexpr Option<Choices> kOptions[] = {
    {"json", 0, "", "", "print the nodes, partitions, warnings and errors as JSON",
     Store<&Choices::json>},
};

Json ToJson(const std::vector<conf::Finding>& findings) {
  Json list = Json::array();
  for (const auto& [file, line, message, fix] : findings)
    list.push_back({{"file", file}, {"line", line}, {"message", message}, {"fix", fix}});
  return list;
}

void PrintFindings(std::string_view kind, const std::vector<conf::Finding>& findings) {
  for (const auto& [file, line, message, fix] : findings)
    PrintLine("{}:{}: {}: {}\n    fix: {}", file, line, kind, message, fix);
}

void PrintNames(std::string_view what, size_t count, std::string_view names) {
  PrintLine("{}: {}{}", what, count, count == 0 ? "" : fmt::format(" ({})", names));
}

}  // namespace

Verdict CheckConfig(Words words, Client& /*client*/) {
  Choices choices;
  Names operands;
  const OptionTable<Choices> table(
      {.synopsis = "check-config [OPTION...] [FILE]", .help_letter = 'h'}, kOptions);
  RETURN_IF_REFUSED(table.Parse(words, choices, operands));
  if (operands.size() > 1) return Verdict::Error("name one file; those beside it are read with it");
  ASSIGN_OR_RETURN(std::string path, FindConfigFile(operands.empty() ? "" : operands[0]));
  if (std::error_code error; std::filesystem::is_directory(path, error))
    path = std::filesystem::path(path) / "slurm.conf";

  conf::Review review = conf::ReviewConfig({}, path);
  conf::ReviewHost(review);
  Names nodes;
  Names partitions;
  for (const NodeConfig& node : review.config.nodes) nodes.push_back(node.name);
  for (const v1::PartitionSpec& spec : review.config.partitions) partitions.push_back(spec.name());
  if (choices.json) {
    const Json all = {{"nodes", nodes},
                      {"partitions", partitions},
                      {"warnings", ToJson(review.warnings)},
                      {"errors", ToJson(review.errors)}};
    PrintLine("{}", all.dump(2, ' ', false, Json::error_handler_t::replace));
  } else {
    PrintFindings("warning", review.warnings);
    PrintFindings("error", review.errors);
    PrintNames("nodes", nodes.size(), FoldHostlist(nodes));
    PrintNames("partitions", partitions.size(), Join(partitions));
    PrintLine("warnings: {}\nerrors: {}", review.warnings.size(), review.errors.size());
  }
  return review.errors.empty() ? Verdict() : Verdict::Exit(1);
}

}  // namespace sluice::cli
