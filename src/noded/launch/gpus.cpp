#include "noded/launch/gpus.h"

#include <algorithm>
#include <set>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

// A driver knows a GPU by the number in the name of its device file.
uint32_t GpuNumber(const NodeConfig& node, uint32_t index) {
  size_t rest = index;
  for (const GresConfig& gres : node.gres) {
    if (gres.name != "gpu") continue;
    if (rest < gres.files.size()) {
      const std::string_view file = gres.files[rest];
      const auto number =
          ParseNumber<uint32_t>(file.substr(file.find_last_not_of("0123456789") + 1));
      return file.starts_with("/dev/nvidia") ? number.value_or(index) : index;
    }
    rest -= gres.files.size();
  }
  return index;
}

}  // namespace

Gpus GpusOf(const v1::NodeShare& share, const NodeConfig& node) {
  int64_t count = 0;
  std::set<uint32_t> numbers;
  for (const v1::GresShare& gres : share.gres()) {
    if (gres.name() != "gpu") continue;
    count += gres.count();
    for (const uint32_t index : gres.devices()) numbers.insert(GpuNumber(node, index));
  }
  return {count, {numbers.begin(), numbers.end()}};
}

bool HasGpus(const NodeConfig& node) {
  return std::ranges::count(node.gres, "gpu", &GresConfig::name) > 0;
}

std::vector<uint32_t> BindGpus(const GpuBinding& binding, const std::vector<uint32_t>& numbers,
                               uint32_t local_id) {
  using Kind = GpuBinding::Kind;
  const size_t count = std::max(binding.count, 1U);
  const size_t size = numbers.size();
  std::vector<uint32_t> bound;
  for (size_t i = 0; i < size; ++i) {
    bool taken = true;
    if (binding.kind == Kind::kPerTask) taken = (i + size - local_id * count % size) % size < count;
    if (binding.kind == Kind::kSingle) taken = local_id / count % size == i;
    if (!binding.list.empty())
      taken = binding.list[local_id % binding.list.size()].Contains(numbers[i]);
    if (taken) bound.push_back(numbers[i]);
  }
  return bound;
}

}  // namespace sluice::node
