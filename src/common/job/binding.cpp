#include "common/job/binding.h"

#include <algorithm>
#include <span>
#include <string>

#include "common/base/strings.h"

namespace sluice {
namespace {

constexpr uint32_t kMaxIndex = 65'535;
// In all the entries of a list. The nodes parse what users write, so its memory needs a bound.
constexpr size_t kMaxRanges = size_t{1} << 18;

enum class Argument : uint8_t { kNothing, kMap, kMask, kCount };

template <typename Binding>
struct KindName {
  std::string_view names;
  Binding::Kind kind;
  Argument argument = Argument::kNothing;
};

constexpr KindName<CpuBinding> kCpuKinds[] = {
    {"no,none", CpuBinding::Kind::kNone},
    {"thread,threads", CpuBinding::Kind::kThreads},
    {"core,cores", CpuBinding::Kind::kCores},
    {"socket,sockets", CpuBinding::Kind::kSockets},
    {"ldom,ldoms", CpuBinding::Kind::kDomains},
    {"rank", CpuBinding::Kind::kRank},
    {"rank_ldom", CpuBinding::Kind::kRankDomain},
    {"map_cpu,mapcpu", CpuBinding::Kind::kMapCpu, Argument::kMap},
    {"mask_cpu,maskcpu", CpuBinding::Kind::kMaskCpu, Argument::kMask},
    {"map_ldom", CpuBinding::Kind::kMapDomain, Argument::kMap},
    {"mask_ldom", CpuBinding::Kind::kMaskDomain, Argument::kMask},
};

constexpr KindName<GpuBinding> kGpuKinds[] = {
    {"none", GpuBinding::Kind::kNone},
    {"closest", GpuBinding::Kind::kClosest},
    {"map_gpu", GpuBinding::Kind::kMap, Argument::kMap},
    {"mask_gpu", GpuBinding::Kind::kMask, Argument::kMask},
    {"per_task", GpuBinding::Kind::kPerTask, Argument::kCount},
    {"single", GpuBinding::Kind::kSingle, Argument::kCount},
};

std::optional<uint32_t> ParseIndex(std::string_view text, int base) {
  uint32_t index = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), index, base);
  if (error != std::errc{} || stop != text.end() || index > kMaxIndex) return std::nullopt;
  return index;
}

// An entry of a map is decimal unless it begins with "0x". A mask is always hexadecimal.
std::optional<IndexSet> ParseEntry(std::string_view text, Argument argument) {
  const bool hexadecimal = text.starts_with("0x");
  if (hexadecimal) text.remove_prefix(2);
  IndexSet set;
  if (argument == Argument::kMap) {
    const auto index = ParseIndex(text, hexadecimal ? 16 : 10);
    if (index) set.Add(*index);
  } else {
    if (text.size() > kMaxIndex / 4) return std::nullopt;
    for (uint32_t place = 0; place < text.size(); ++place) {
      const auto digit = ParseIndex(text.substr(text.size() - 1 - place, 1), 16);
      if (!digit) return std::nullopt;
      for (uint32_t bit = 0; bit < 4; ++bit) {
        if ((*digit >> bit & 1U) != 0) set.Add(4 * place + bit);
      }
    }
  }
  if (set.empty()) return std::nullopt;
  return set;
}

// "ENTRY" or "ENTRY*TIMES".
bool AddEntries(std::string_view text, Argument argument, std::vector<IndexSet>& list,
                size_t& ranges) {
  const auto [entry_text, times_text] = SplitOnce(text, '*');
  const auto entry = ParseEntry(entry_text, argument);
  const size_t times = times_text ? ParseNumber<uint32_t>(*times_text).value_or(0) : 1;
  if (!entry || times == 0) return false;
  ranges += entry->ranges().size() * times;
  if (ranges > kMaxRanges) return false;
  list.insert(list.end(), times, *entry);
  return true;
}

// Commas stand between the words, and also between the entries of a list.
template <typename Binding>
std::optional<Binding> Parse(std::string_view text, std::span<const KindName<Binding>> kinds) {
  const std::string lower = ToLower(text);
  Binding binding;
  size_t ranges = 0;
  Argument open_list = Argument::kNothing;
  for (const std::string_view word : SplitList(lower)) {
    const auto [name, value] = SplitOnce(word, word.find(':') == std::string::npos ? '=' : ':');
    const auto kind = std::ranges::find_if(
        kinds, [wanted = name](const auto& row) { return ListContains(row.names, wanted); });
    if (ListContains("q,quiet,v,verbose", word)) {
      binding.verbose = word.starts_with('v');
    } else if (kind == kinds.end()) {
      if (open_list == Argument::kNothing || !AddEntries(word, open_list, binding.list, ranges))
        return {};
    } else {
      if (value.has_value() == (kind->argument == Argument::kNothing)) return {};
      binding.kind = kind->kind;
      binding.list.clear();
      open_list = kind->argument == Argument::kCount ? Argument::kNothing : kind->argument;
      const std::string_view argument = value.value_or("");
      if (open_list != Argument::kNothing &&
          !AddEntries(argument, open_list, binding.list, ranges)) {
        return {};
      }
      if constexpr (requires { binding.count; }) {
        binding.count = ParseNumber<uint32_t>(argument).value_or(0);
        if (kind->argument != Argument::kCount) binding.count = 0;
        if (kind->argument == Argument::kCount && binding.count == 0) return {};
      }
    }
  }
  return binding;
}

}  // namespace

std::optional<CpuBinding> ParseCpuBinding(std::string_view text) {
  return Parse<CpuBinding>(text, kCpuKinds);
}

std::optional<GpuBinding> ParseGpuBinding(std::string_view text) {
  return Parse<GpuBinding>(text, kGpuKinds);
}

}  // namespace sluice
