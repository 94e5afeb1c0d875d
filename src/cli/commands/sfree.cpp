#include <algorithm>
#include <array>

#include "cli/commands/commands.h"
#include "cli/format/node_state.h"
#include "common/base/strings.h"
#include "common/notation/size.h"

namespace sluice::cli {
namespace {

struct Query : NodeChoice {
  bool no_header = false;
};

// clang-format off
constexpr Option<Query> kOptions[] = {
  {"partition", 'p', "LIST", "", "only the nodes of these partitions", Store<&Query::partitions>},
  {"nodes", 'n', "HOSTS", "", "only these nodes", Store<&Query::nodes>},
  {"all", 'a', "", "", "hidden partitions too", Store<&Query::all>},
  {"noheader", 'h', "", "", "no header", Store<&Query::no_header>},
};
// clang-format on

// The last cell says why a node's free resources may not be for everyone, if there is a reason.
using Line = std::array<std::string, 6>;

// In "gpu:a100:2,gpu,scratch:2K" there are three.
int64_t ConfiguredGpus(const v1::Node& node) {
  int64_t total = 0;
  for (const std::string_view item : SplitList(node.gres())) {
    const std::vector<std::string_view> parts = Split(SplitOnce(item, '(').first, ':');
    if (parts.front() == "gpu") total += ParseCount(parts.back()).value_or(1);
  }
  return total;
}

std::string Gigabytes(Mebibytes free, Mebibytes total) {
  return fmt::format("{:.1f} / {:.1f} GB", static_cast<double>(free) / 1024,
                     static_cast<double>(total) / 1024);
}

Line LineOf(const v1::Node& node) {
  const bool usable =
      !IsOutOfService(node) && !node.not_responding() && node.state() != v1::Node::UNKNOWN;
  const auto left = [usable](int64_t amount) { return usable ? std::max<int64_t>(amount, 0) : 0; };
  const int64_t cpus = node.effective_cpus();
  const int64_t gpus = ConfiguredGpus(node);
  int64_t used_gpus = 0;
  for (const v1::GresShare& share : node.gres_used()) {
    if (share.name() == "gpu") used_gpus += share.count();
  }
  const Mebibytes memory = node.hardware().memory() - node.mem_spec_limit();
  std::string note;
  if (!node.reservation().empty()) note = fmt::format("(reserved: {})", node.reservation());
  if (!usable) note = fmt::format("({})", LongState(node));
  return {node.name(),
          fmt::format("{} / {}", left(cpus - node.allocated_cpus()), cpus),
          fmt::format("{} / {}", left(gpus - used_gpus), gpus),
          Gigabytes(left(memory - node.allocated_memory()), memory),
          node.has_load() ? Gigabytes(left(node.load().free_tmp_disk()), node.load().tmp_disk())
                          : "N/A",
          note};
}

void PrintAligned(std::span<const Line> lines) {
  std::array<size_t, std::tuple_size_v<Line>> widths{};
  for (const Line& line : lines) {
    for (size_t i = 0; i + 1 < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  for (const Line& line : lines) {
    std::string text;
    for (size_t i = 0; i < line.size() && !line[i].empty(); ++i) {
      if (i > 0) text += "   ";
      AppendCell(text, line[i], {.width = widths[i], .right = i > 0});
    }
    PrintLine("{}", text);
  }
}

}  // namespace

Verdict Sfree(Words words, Client& client) {
  Query query;
  RETURN_IF_REFUSED(OptionTable<Query>({"[OPTION...]"}, kOptions).Parse(words, query));
  std::vector<v1::Node> nodes;
  RETURN_IF_REFUSED(FetchNodes(query, client, nodes));
  std::vector<Line> lines;
  if (!query.no_header) {
    lines.push_back({"Node Name", "CPUs Free", "GPUs Free", "Memory Free", "Scratch Space Free"});
  }
  for (const v1::Node& node : nodes) lines.push_back(LineOf(node));
  PrintAligned(lines);
  return {};
}

}  // namespace sluice::cli
