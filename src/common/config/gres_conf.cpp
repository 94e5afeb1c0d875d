// Gres= says what a node has, and gres.conf which device files that is.
#include <algorithm>

#include "common/base/strings.h"
#include "common/config/node_lines.h"
#include "common/config/values.h"
#include "common/notation/hostlist.h"
#include "common/notation/size.h"

namespace sluice::conf {
namespace {

struct GresLine {
  std::string nodes;
  std::string name;
  std::string type;
  std::vector<std::string> files;
  std::string autodetect;
};

Status SetAutodetect(std::string_view text, GresLine& line) {
  line.autodetect = ToLower(text);
  if (ListContains("off,nvml,nvidia,rsmi,oneapi,nrt", line.autodetect)) return {};
  return Expected("one of nvml, nvidia, rsmi, oneapi, nrt, off");
}

Status SetFilesOfOneUnit(std::string_view text, GresLine& line) {
  ASSIGN_OR_RETURN(const std::vector<std::string> files, ExpandHostlist(text));
  line.files = {Join(files)};
  return {};
}

Status SetFiles(std::string_view text, GresLine& line) {
  ASSIGN_OR_RETURN(line.files, ExpandHostlist(text));
  return {};
}

Status CheckCount(std::string_view text, GresLine& /*line*/) {
  return ParseCount(text) ? Status() : Expected("a count such as 4 or 2K");
}

constexpr Key<GresLine> kKeys[] = {
    {"AutoDetect", SetAutodetect},
    {"Cores"},
    {"Count", CheckCount},
    {"CPUs"},
    {"File", SetFiles},
    {"Files", SetFiles},
    {"Flags"},
    {"Link"},
    {"Links"},
    {"MultipleFiles", SetFilesOfOneUnit},
    {"Name", kSet<&GresLine::name>},
    {"NodeName", kSet<&GresLine::nodes>},
    {"Type", kSet<&GresLine::type>},
};

// Gives a node's resource the files that `lines` have for it. Units beyond them get an empty one.
void AttachFiles(const std::vector<const GresLine*>& lines, GresConfig gres, NodeConfig& node) {
  // Where slurm.conf gives no type, gres.conf may give several.
  std::vector<GresConfig> kinds;
  int64_t missing = gres.count;
  for (const GresLine* line : lines) {
    if (line->name != gres.name || (!gres.type.empty() && line->type != gres.type)) continue;
    for (const std::string& file : line->files) {
      if (missing == 0) break;
      --missing;
      auto kind = std::ranges::find(kinds, line->type, &GresConfig::type);
      if (kind == kinds.end())
        kind = kinds.insert(kind, {gres.name, line->type, 0, gres.no_consume});
      kind->files.push_back(file);
      ++kind->count;
    }
  }
  constexpr int64_t kMostDetected = 1024;
  const bool detects = gres.name == "gpu" && !node.gres_autodetect.empty();
  if (missing > 0 && (detects || !kinds.empty()) && gres.count <= kMostDetected) {
    for (const GresConfig& kind : kinds)
      gres.files.insert(gres.files.end(), kind.files.begin(), kind.files.end());
    gres.files.resize(gres.count);
  }
  if (missing > 0 || kinds.empty()) kinds = {std::move(gres)};
  node.gres.insert(node.gres.end(), kinds.begin(), kinds.end());
}

// A line for the node overrules one for all.
std::string AutodetectOf(const std::vector<const GresLine*>& lines) {
  const GresLine* chosen = nullptr;
  for (const GresLine* line : lines) {
    if (!line->autodetect.empty() && (chosen == nullptr || !line->nodes.empty())) chosen = line;
  }
  return chosen == nullptr || chosen->autodetect == "off" ? "" : chosen->autodetect;
}

}  // namespace

Status ParseGres(std::string_view text, std::vector<GresConfig>& gres) {
  gres.clear();
  for (const std::string_view item : SplitList(text)) {
    std::vector<std::string_view> parts = Split(item, ':');
    const bool no_consume = std::erase(parts, "no_consume") > 0;
    const std::optional<int64_t> count = parts.size() > 1 ? ParseCount(parts.back()) : std::nullopt;
    if (count) parts.pop_back();
    if (parts.empty() || parts.size() > 2 || parts.front().empty() || parts.back().empty()) {
      return Expected("NAME[:TYPE][:no_consume]:COUNT,...");
    }
    gres.push_back({std::string(parts[0]), std::string(parts.size() > 1 ? parts[1] : ""),
                    count.value_or(1), no_consume});
  }
  return {};
}

Status ReadGresConf(const Files& files, Config& config) {
  const std::string path = Beside(config.settings.path, "gres.conf");
  if (!files.Exists(path)) return {};
  std::vector<GresLine> lines;
  RETURN_IF_REFUSED(
      ReadLines(files, path, config.settings.cluster_name, [&](const Line& line) -> Status {
        RETURN_IF_REFUSED(ApplyLine(line, kKeys, lines.emplace_back()));
        RETURN_IF_REFUSED(ExpandHostlist(lines.back().nodes));
        return {};
      }));

  std::vector<std::vector<const GresLine*>> by_node(config.nodes.size());
  for (const GresLine& line : lines) {
    if (line.nodes.empty()) {
      for (auto& own : by_node) own.push_back(&line);
    }
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(line.nodes));
    for (const std::string& name : names) {
      if (const std::optional<uint32_t> i = FindNode(config, name)) by_node[*i].push_back(&line);
    }
  }
  for (size_t i = 0; i < config.nodes.size(); ++i) {
    config.nodes[i].gres_autodetect = AutodetectOf(by_node[i]);
    for (GresConfig& gres : std::exchange(config.nodes[i].gres, {})) {
      AttachFiles(by_node[i], std::move(gres), config.nodes[i]);
    }
  }
  return {};
}

}  // namespace sluice::conf
