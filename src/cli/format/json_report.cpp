#include "cli/format/json_report.h"

#include <unistd.h>

#include "cli/format/console.h"
#include "cli/format/node_fields.h"
#include "common/base/strings.h"
#include "common/base/users.h"
#include "common/base/version.h"

namespace sluice::cli {

JsonReport::JsonReport(std::string_view list, std::span<const std::string> words,
                       std::string_view cluster)
    : json_(Variable("SLURM_JSON") == "compact" ? JsonWriter::Layout::kOneLine
                                                : JsonWriter::Layout::kIndented),
      words_(words),
      cluster_(cluster) {
  json_.OpenObject();
  json_.OpenArray(list);
}

JsonWriter& JsonReport::NextRecord() {
  if (std::exchange(in_record_, true)) json_.Close();
  Print(json_.Take());
  json_.OpenObject();
  return json_;
}

void JsonReport::Finish(std::initializer_list<std::string_view> stamps) {
  if (in_record_) json_.Close();
  json_.Close();
  for (const std::string_view key : stamps) json_.Number(key, ToUnix(WallClock()));
  WriteMeta();
  json_.List("errors", "");
  json_.List("warnings", "");
  json_.Close();
  Print(json_.Take());
}

void JsonReport::WriteMeta() {
  json_.OpenObject("meta");
  json_.OpenObject("plugin");
  json_.Blanks({"type", "name"});
  json_.Text("data_parser", fmt::format("data_parser/{}", kParserVersion));
  json_.Text("accounting_storage", "accounting_storage/slurmdbd");
  json_.Close();
  json_.OpenObject("client");
  json_.Blanks({"source"});
  json_.Text("user", UserName(getuid()));
  json_.Text("group", GroupName(getgid()).value_or(""));
  json_.Close();
  json_.OpenArray("command");
  json_.Text("", ProgramName());
  for (const std::string& word : words_) json_.Text("", word);
  json_.Close();
  json_.OpenObject("slurm");
  json_.OpenObject("version");
  const std::vector<std::string_view> parts = Split(kSlurmVersion, '.');
  json_.Text("major", parts[0]);
  json_.Text("micro", parts[2]);
  json_.Text("minor", parts[1]);
  json_.Close();
  json_.Text("release", kSlurmVersion);
  json_.Text("cluster", cluster_);
  json_.Close();
  json_.Close();
}

}  // namespace sluice::cli
