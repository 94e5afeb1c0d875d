#include "noded/host/devices.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "common/base/file.h"
#include "common/base/strings.h"

namespace sluice::node {
namespace {

bool Exists(std::string_view path) { return access(std::string(path).c_str(), F_OK) == 0; }

// From lines such as "Device Minor: \t 0".
std::string_view ValueOf(std::string_view key, std::string_view information) {
  for (const std::string_view line : SplitList(information, '\n')) {
    const auto [name, value] = SplitOnce(line, ':');
    if (name == key && value) return Trim(*value);
  }
  return {};
}

}  // namespace

std::vector<FoundGpu> FindNvidiaGpus(const std::string& root) {
  namespace fs = std::filesystem;
  std::set<std::string> folders;
  std::error_code error;
  for (fs::directory_iterator entry(root + "/proc/driver/nvidia/gpus", error), end; entry != end;
       entry.increment(error)) {
    folders.insert(entry->path());
  }
  std::vector<FoundGpu> gpus;
  for (const std::string& folder : folders) {
    const Result<std::string> information = ReadFile(folder + "/information");
    if (!information.ok()) continue;
    const auto minor = ParseNumber<uint32_t>(ValueOf("Device Minor", *information));
    if (!minor || ValueOf("GPU Excluded", *information) == "Yes") continue;
    FoundGpu gpu{ToLower(ValueOf("Model", *information)),
                 fmt::format("{}/dev/nvidia{}", root, *minor)};
    std::ranges::replace(gpu.model, ' ', '_');
    if (Exists(gpu.file)) gpus.push_back(std::move(gpu));
  }
  return gpus;
}

std::string GresText(const std::vector<FoundGpu>& gpus) {
  std::map<std::string, int> counts;
  for (const FoundGpu& gpu : gpus) ++counts[gpu.model];
  std::vector<std::string> items;
  for (const auto& [model, count] : counts) items.push_back(fmt::format("gpu:{}:{}", model, count));
  return Join(items);
}

std::vector<FoundGpu> AssignGpus(std::vector<FoundGpu> found, NodeConfig& node) {
  std::vector<GresConfig*> kinds;
  for (GresConfig& gres : node.gres) {
    if (gres.name != "gpu") continue;
    kinds.push_back(&gres);
    for (const std::string& files : gres.files)
      std::erase_if(found, [&](const FoundGpu& gpu) { return ListContains(files, gpu.file); });
  }
  // An A100 is an "a10" too, so the longer type chooses first.
  std::ranges::stable_sort(kinds, std::greater(),
                           [](const GresConfig* gres) { return gres->type.size(); });
  for (GresConfig* gres : kinds) {
    const std::string type = ToLower(gres->type);
    for (std::string& file : gres->files) {
      const auto gpu = std::ranges::find_if(
          found, [&](const FoundGpu& each) { return each.model.find(type) != std::string::npos; });
      if (!file.empty() || gpu == found.end()) continue;
      file = gpu->file;
      found.erase(gpu);
    }
  }
  return found;
}

std::vector<std::string> AutoDetect(NodeConfig& node, const std::string& root) {
  const std::string& how = node.gres_autodetect;
  if (how.empty()) return {};
  if (how == "nvml" || how == "nvidia") {
    const std::vector<FoundGpu> unused = AssignGpus(FindNvidiaGpus(root), node);
    if (unused.empty()) return {};
    return {fmt::format("AutoDetect={} has found {}, which the node's Gres does not call for", how,
                        GresText(unused))};
  }
  for (GresConfig& gres : node.gres) {
    if (std::ranges::all_of(gres.files, &std::string::empty)) gres.files.clear();
  }
  return {fmt::format(
      "AutoDetect={} is not implemented; GPUs without a File are neither checked nor guarded",
      how)};
}

std::vector<v1::GresShare> CountDevices(const NodeConfig& node) {
  std::map<std::string, int64_t> counts;
  for (const GresConfig& gres : node.gres) {
    for (const std::string& files : gres.files)
      counts[gres.name] += !files.empty() && std::ranges::all_of(SplitList(files), Exists) ? 1 : 0;
  }
  std::vector<v1::GresShare> shares;
  for (const auto& [name, count] : counts) {
    shares.emplace_back().set_name(name);
    shares.back().set_count(count);
  }
  return shares;
}

}  // namespace sluice::node
