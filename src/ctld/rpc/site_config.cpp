#include "ctld/rpc/site_config.h"

#include <filesystem>
#include <ranges>

#include "common/base/strings.h"
#include "common/config/config_reader.h"
#include "common/config/node_lines.h"
#include "common/notation/hostlist.h"
#include "ctld/core/configure.h"
#include "ctld/core/node_health.h"

namespace sluice::rpc {
namespace {

constexpr size_t kMaxLineLength = 64 << 10;

std::vector<std::string> ValuesOf(const SiteConfig::NodeLines& lines) {
  const auto values = std::views::values(lines);
  return {values.begin(), values.end()};
}

bool IsAbout(const conf::Word& word, std::string_view keys) {
  return ListContains(keys, ToLower(word.key));
}

// A line for each node that `text` defines. `address` is for one that gives none.
Result<SiteConfig::NodeLines> TakeApart(const std::string& text, std::string_view address) {
  if (text.size() > kMaxLineLength) return Refusal(Error::kPathTooLong);
  const conf::Line line{text, "the request"};
  if (!EqualsIgnoringCase(line.FirstKey(), "NodeName"))
    return conf::Invalid("a node's line begins with NodeName=");
  conf::NodeLine no_defaults;
  Config defined;
  RETURN_IF_REFUSED(conf::AddNodes(line, no_defaults, defined));
  if (defined.nodes.empty()) return conf::Invalid("the line names no node");
  ASSIGN_OR_RETURN(const std::vector<conf::Word> words, line.Words());
  std::string shared;
  for (const conf::Word& word : words) {
    if (IsAbout(word, "nodeaddr")) address = "";
    if (!IsAbout(word, "nodename,nodehostname,nodeaddr,port"))
      shared += fmt::format(" {}=\"{}\"", word.key, word.value);
  }
  SiteConfig::NodeLines lines;
  for (const NodeConfig& node : defined.nodes) {
    lines[node.name] =
        fmt::format("NodeName={} NodeHostname={} NodeAddr={}{}{}", node.name, node.hostname,
                    address.empty() ? std::string_view(node.address) : address,
                    node.port == 0 ? "" : fmt::format(" Port={}", node.port), shared);
  }
  return lines;
}

}  // namespace

Result<Config> SiteConfig::ReadFiles(Texts& texts) const {
  return conf::ReadConfig(conf::Files::Recording(texts), path_);
}

Result<Config> SiteConfig::AddStoredNodes(Config config, NodeLines stored) {
  lines_ = std::move(stored);
  return lines_.empty() ? std::move(config) : Parse(texts_);
}

Result<Config> SiteConfig::Parse(const Texts& texts, const NodeLines& lines) const {
  return conf::ReadConfig(conf::Files(texts), path_, ValuesOf(lines));
}

void SiteConfig::ForgetConfiguredNodes(core::State& state) {
  std::erase_if(lines_, [&](const auto& entry) {
    const std::optional<core::NodeIndex> index = state.inventory.FindNode(entry.first);
    if (!index || state.inventory.nodes[*index].config->dynamic) return false;
    state.Erase(core::RecordKind::kDynamicNode, entry.first);
    return true;
  });
}

Result<v1::ConfigFiles> SiteConfig::Files(const core::State& state) const {
  if (!state.settings().slurmctld_parameters.Has("enable_configless")) {
    return Refusal(Error::kDisabled)
        .Hint("the controller needs SlurmctldParameters=enable_configless");
  }
  const std::string folder = conf::Beside(path_, "");
  v1::ConfigFiles reply;
  for (const auto& [path, text] : texts_) {
    if (!path.starts_with(folder) || path.find("/../") != std::string::npos) continue;
    const std::string name = path == path_ ? "slurm.conf" : path.substr(folder.size());
    // Only what its owner lets everyone read, which slurmdbd.conf and what it includes are not.
    std::error_code error;
    const auto rights = std::filesystem::status(path, error).permissions();
    const bool is_public =
        (rights & std::filesystem::perms::others_read) != std::filesystem::perms{};
    if (name == "slurm.conf" || (name != "slurmdbd.conf" && is_public))
      (*reply.mutable_files())[name] = text;
  }
  return reply;
}

Status SiteConfig::Change(core::State& state, NodeLines lines) {
  ASSIGN_OR_RETURN(Config config, Parse(texts_, lines));
  const uint32_t most = config.settings.max_node_count;
  if (most != 0 && config.nodes.size() > std::max<size_t>(most, state.config->nodes.size()))
    return Refusal(Error::kInvalidNodeCount).Hint("MaxNodeCount is {}", most);
  RETURN_IF_REFUSED(core::ChangeNodes(state, std::move(config)));
  for (const auto& [name, line] : lines) {
    if (const auto old = lines_.find(name); old == lines_.end() || old->second != line)
      state.effects.changes.records[{core::RecordKind::kDynamicNode, name}] = line;
  }
  for (const auto& [name, line] : lines_) {
    if (lines.contains(name)) continue;
    state.Erase(core::RecordKind::kDynamicNode, name);
    state.Erase(core::RecordKind::kNode, name);
  }
  lines_ = std::move(lines);
  return {};
}

Status SiteConfig::CreateNodes(core::State& state, const std::string& line) {
  ASSIGN_OR_RETURN(NodeLines lines, TakeApart(line, ""));
  for (const auto& [name, own] : lines) {
    if (state.inventory.FindNode(name)) return Refusal(Error::kDuplicateNode).Hint("{}", name);
  }
  lines.insert(lines_.begin(), lines_.end());
  return Change(state, std::move(lines));
}

Status SiteConfig::DeleteNodes(core::State& state, const std::string& hostlist) {
  ASSIGN_OR_RETURN(const core::NodeSet doomed, state.inventory.Resolve(hostlist));
  NodeLines lines = lines_;
  for (const core::NodeIndex index : doomed) {
    const core::Node& node = state.inventory.nodes[index];
    if (!node.config->dynamic) {
      return Refusal(Error::kInvalidNodeName)
          .Hint("{} is in slurm.conf; remove it there, and reconfigure", node.name());
    }
    const auto has_it = [&](const core::Reservation& one) {
      return one.claim.nodes.Contains(index);
    };
    if (!core::JobsOn(state, index).empty() || std::ranges::any_of(state.reservations, has_it))
      return Refusal(Error::kNodesBusy).Hint("{} has a job or a reservation", node.name());
    lines.erase(node.name());
  }
  return Change(state, std::move(lines));
}

Status SiteConfig::Join(core::State& state, const v1::Registration& registration,
                        std::string_view peer) {
  if (registration.node_line().empty()) return {};
  ASSIGN_OR_RETURN(NodeLines lines, TakeApart(registration.node_line(), std::string(peer)));
  const auto& [name, line] = *lines.begin();
  if (lines.size() != 1 || name != registration.node())
    return conf::Invalid("the line of node {} names another", registration.node());
  if (const std::optional<core::NodeIndex> index = state.inventory.FindNode(name)) {
    // A node keeps the shape that its running jobs were given.
    if (!state.inventory.nodes[*index].config->dynamic || lines_[name] == line ||
        !core::JobsOn(state, *index).empty()) {
      return {};
    }
  }
  state.Log("node {} joins as {}", name, line);
  lines.insert(lines_.begin(), lines_.end());
  return Change(state, std::move(lines));
}

}  // namespace sluice::rpc
