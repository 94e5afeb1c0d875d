#include "noded/launch/cpu_binding.h"

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "common/base/strings.h"

namespace sluice::node {
namespace {

using Kind = CpuBinding::Kind;

// What one abstract id stands for: a thread, or a whole core on a node that counts cores as CPUs.
using Slot = std::vector<Cpu>;

struct Naming {
  Kind kind;
  std::string_view type;
  std::string_view word;
};

// Slurm shows every other kind as the masks that it comes to.
constexpr Naming kNamings[] = {
    {Kind::kNone, "none", "NONE"},
    {Kind::kRank, "rank", "RANK"},
    {Kind::kRankDomain, "rank_ldom", "LDRANK"},
    {Kind::kMapCpu, "map_cpu:", "MAP "},
    {Kind::kMaskCpu, "mask_cpu:", "MASK"},
    {Kind::kMapDomain, "map_ldom:", "LDMAP "},
    {Kind::kMaskDomain, "mask_ldom:", "LDMASK"},
};

constexpr std::pair<std::string_view, Kind> kDefaultKinds[] = {{"none", Kind::kNone},
                                                               {"threads", Kind::kThreads},
                                                               {"cores", Kind::kCores},
                                                               {"sockets", Kind::kSockets}};

std::vector<Slot> SlotsOf(const Machine& machine, const v1::Hardware& configured,
                          const v1::NodeShare& share) {
  const uint32_t configured_cores =
      std::max(configured.boards(), 1U) * configured.sockets() * configured.cores_per_socket();
  const bool by_core =
      configured.cpus() <= configured_cores && configured.cpus() <= machine.back().core + 1;
  std::vector<Slot> all;
  for (const Cpu& cpu : machine) {
    if (!by_core || all.empty() || all.back().back().core != cpu.core) all.emplace_back();
    all.back().push_back(cpu);
  }
  std::vector<Slot> slots;
  for (const uint32_t id : IndexSet::Parse(share.cpu_ids()).value_or(IndexSet()).ToVector())
    slots.push_back(all[id % all.size()]);
  return slots.empty() ? all : slots;
}

// Keeps the first `most` threads of each core.
void LimitThreads(uint32_t most, std::vector<Slot>& slots) {
  std::map<uint32_t, std::set<uint32_t>> kept;
  for (Slot& slot : slots) {
    std::erase_if(slot, [&](const Cpu& cpu) {
      std::set<uint32_t>& threads = kept[cpu.core];
      if (threads.size() < most) threads.insert(cpu.number);
      return !threads.contains(cpu.number);
    });
  }
  std::erase_if(slots, [](const Slot& slot) { return slot.empty(); });
}

template <typename Predicate>
IndexSet CpusWhere(const std::vector<Slot>& slots, Predicate wanted) {
  IndexSet set;
  for (const Slot& slot : slots) {
    for (const Cpu& cpu : slot) {
      if (wanted(cpu)) set.Add(cpu.number);
    }
  }
  return set;
}

IndexSet AllOf(const std::vector<Slot>& slots) {
  return CpusWhere(slots, [](const Cpu&) { return true; });
}

// The cores, sockets or domains that the slots are in.
IndexSet Distinct(const std::vector<Slot>& slots, uint32_t Cpu::*level) {
  IndexSet set;
  for (const Slot& slot : slots) set.Add(slot.front().*level);
  return set;
}

Kind DefaultKind(const std::vector<Slot>& slots, size_t wanted, const Parameters& defaults) {
  for (const auto& [name, kind] : kDefaultKinds) {
    if (defaults.Has(name)) return kind;
  }
  if (wanted == slots.size()) return Kind::kThreads;
  if (wanted == Distinct(slots, &Cpu::core).size()) return Kind::kCores;
  if (wanted == Distinct(slots, &Cpu::socket).size()) return Kind::kSockets;
  for (const auto& [name, kind] : kDefaultKinds) {
    if (EqualsIgnoringCase(defaults.Value("autobind").value_or(""), name)) return kind;
  }
  return Kind::kDefault;
}

// Deals out `count` slots to each task, and starts over when they run out. Tasks take the sockets
// in turn, unless `order` is "block"; with "fcyclic", each slot is from the next socket.
std::vector<std::vector<Cpu>> Deal(const std::vector<Slot>& slots, uint32_t tasks, size_t count,
                                   std::string_view order) {
  std::map<uint32_t, std::deque<Cpu>> free;
  std::vector<std::vector<Cpu>> hands(tasks);
  uint32_t socket = 0;
  for (std::vector<Cpu>& hand : hands) {
    while (hand.size() < std::min(count, slots.size())) {
      if (free.empty()) {
        for (const Slot& slot : slots) free[slot.front().socket].push_back(slot.front());
      }
      auto from = free.lower_bound(socket);
      if (from == free.end()) from = free.begin();
      socket = from->first + (order == "fcyclic" ? 1 : 0);
      hand.push_back(from->second.front());
      from->second.pop_front();
      if (from->second.empty()) free.erase(from);
    }
    if (order != "block" && order != "fcyclic") ++socket;
  }
  return hands;
}

std::vector<IndexSet> GenerateMasks(const std::vector<Slot>& slots, const CpuRequest& request) {
  const Kind kind = request.binding.kind;
  const bool slots_are_cores = slots.front().size() > 1;
  const auto level = kind == Kind::kSockets                    ? &Cpu::socket
                     : kind == Kind::kDomains                  ? &Cpu::domain
                     : kind == Kind::kCores || slots_are_cores ? &Cpu::core
                                                               : &Cpu::number;
  std::vector<Slot> units = slots;
  size_t count = std::max(request.cpus_per_task, 1U);
  if (kind == Kind::kCores) {
    // Tasks share a core only if there are too few.
    LimitThreads(1, units);
    const size_t threads = std::max<size_t>(slots.size() / units.size(), 1);
    count = (count + threads - 1) / threads;
  }
  const std::vector<std::string_view> parts =
      Split(SplitOnce(request.distribution, ',').first, ':');
  const std::string order = ToLower(parts.size() > 1 ? parts[1] : "");
  std::vector<IndexSet> masks;
  for (const std::vector<Cpu>& hand : Deal(units, request.tasks, count, order)) {
    masks.push_back(CpusWhere(
        slots, [&](const Cpu& cpu) { return std::ranges::count(hand, cpu.*level, level) > 0; }));
  }
  return masks;
}

IndexSet GivenMask(const std::vector<Slot>& slots, const CpuBinding& binding, uint32_t task) {
  if (binding.kind == Kind::kRank) return AllOf({slots[task % slots.size()]});
  if (binding.kind == Kind::kRankDomain) {
    const std::vector<uint32_t> domains = Distinct(slots, &Cpu::domain).ToVector();
    return CpusWhere(slots,
                     [&](const Cpu& cpu) { return cpu.domain == domains[task % domains.size()]; });
  }
  if (binding.list.empty()) return AllOf(slots);
  const IndexSet& given = binding.list[task % binding.list.size()];
  const bool domains = binding.kind == Kind::kMapDomain || binding.kind == Kind::kMaskDomain;
  return CpusWhere(
      slots, [&](const Cpu& cpu) { return given.Contains(domains ? cpu.domain : cpu.number); });
}

void Name(const CpuBinding& binding, CpuPlacement& placement) {
  const auto* const naming = std::ranges::find(kNamings, binding.kind, &Naming::kind);
  const bool generated = naming == std::end(kNamings);
  placement.type = generated ? "mask_cpu:" : naming->type;
  placement.word = generated ? "MASK" : naming->word;
  std::string& list = placement.list;
  for (const IndexSet& set : generated ? placement.masks : binding.list) {
    if (list.size() > kMaxBindingList) return;
    if (!list.empty()) list += ',';
    if (generated) list += "0x";
    list += placement.type.starts_with("map") ? set.ToString() : HexMask(set);
  }
}

}  // namespace

bool BindsTasks(const Settings& settings) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"affinity", "task/affinity", "cgroup", "task/cgroup"},
      [&](std::string_view name) { return settings.task_plugin.Has(name); });
}

IndexSet KernelCpus(const Machine& machine, const v1::Hardware& configured,
                    const v1::NodeShare& share) {
  return AllOf(SlotsOf(machine, configured, share));
}

Result<CpuPlacement> PlaceTasks(const Machine& machine, const v1::Hardware& configured,
                                const v1::NodeShare& share, CpuRequest request,
                                const Parameters& defaults) {
  std::vector<Slot> slots = SlotsOf(machine, configured, share);
  if (request.threads_per_core > 0) LimitThreads(request.threads_per_core, slots);
  Kind& kind = request.binding.kind;
  if (kind == Kind::kDefault) {
    kind =
        DefaultKind(slots, size_t{request.tasks} * std::max(request.cpus_per_task, 1U), defaults);
  }
  // Unbound tasks still keep off other jobs' CPUs.
  if (kind == Kind::kNone && AllOf(slots).size() < machine.size()) kind = Kind::kDefault;

  CpuPlacement placement{.verbose = request.binding.verbose || defaults.Has("verbose")};
  if (kind == Kind::kNone) {
    placement.masks.resize(request.tasks);
  } else if (kind >= Kind::kThreads && kind <= Kind::kDomains) {
    placement.masks = GenerateMasks(slots, request);
  }
  for (uint32_t task = placement.masks.size(); task < request.tasks; ++task) {
    if (placement.masks.emplace_back(GivenMask(slots, request.binding, task)).empty()) {
      return Failure("Unable to satisfy cpu bind request")
          .Cause(
              fmt::format("CPU binding outside of job step allocation, allocated CPUs are: 0x{}.",
                          HexMask(AllOf(slots))));
    }
  }
  Name(request.binding, placement);
  return placement;
}

std::string HexMask(const IndexSet& set) {
  std::string digits;
  for (uint32_t place = 0; place <= (set.empty() ? 0 : set.last() / 4); ++place) {
    size_t digit = 0;
    for (uint32_t bit = 0; bit < 4; ++bit) digit |= set.Contains(4 * place + bit) ? 1U << bit : 0U;
    digits += "0123456789ABCDEF"[digit];
  }
  return {digits.rbegin(), digits.rend()};
}

}  // namespace sluice::node
