#include "ctld/sched/demand.h"

namespace sluice::sched {
namespace {

int64_t DivideUp(int64_t amount, int64_t by) { return (amount + by - 1) / by; }

int64_t CountOnNode(const GresNeed& need, Room part) {
  return std::max({need.per_node, need.per_task * part.tasks, need.per_job > 0 ? part.units : 0});
}

bool Serves(const GresSlot& slot, const GresNeed& need) {
  return slot.name == need.name && (need.type == kAnyType || need.type == slot.type);
}

int64_t UsableThreads(const Layout& layout, const NodeType& type) {
  return layout.threads_per_core == 0 ? type.threads_per_core
                                      : std::min(layout.threads_per_core, type.threads_per_core);
}

// The largest value in [low, high] that `fits`, given that `low` does.
template <typename T, typename Fits>
T Largest(T low, T high, Fits fits) {
  if (high <= low) return low;
  if (fits(high)) return high;
  while (high - low > 1) {
    const T middle = low + (high - low) / 2;
    (fits(middle) ? low : high) = middle;
  }
  return low;
}

}  // namespace

Demand::Demand(const Request& request, std::span<const NodeType> types)
    : layout_(request.shape->layout),
      memory_(request.memory),
      types_(types),
      max_nodes_(layout_.max_nodes),
      total_{.tasks = layout_.tasks} {
  for (const GresNeed& need : layout_.gres) total_.units += need.per_job;
  if (total_.tasks > 0) max_nodes_ = std::min(max_nodes_, total_.tasks);
  if (total_.units > 0) max_nodes_ = std::min<int64_t>(max_nodes_, total_.units);

  const uint32_t others = layout_.min_nodes - 1;
  if (total_.tasks == 0) {
    least_.tasks = most_.tasks = std::max(layout_.tasks_per_node, 1U);
  } else {
    most_.tasks = total_.tasks - std::min(others, total_.tasks);
    if (layout_.tasks_per_node > 0) most_.tasks = std::min(most_.tasks, layout_.tasks_per_node);
    // Each node must take what the others could not, even if they were the largest and idle.
    int64_t on_another = most_.tasks;
    if (!layout_.overcommit && !types.empty()) {
      const uint32_t cpus = std::ranges::max_element(types, {}, &NodeType::cpus)->cpus;
      on_another = std::min<int64_t>(on_another, cpus / layout_.cpus_per_task);
    }
    least_.tasks = std::max<int64_t>(1, total_.tasks - (int64_t{max_nodes_} - 1) * on_another);
  }
  if (total_.units > 0) {
    least_.units = max_nodes_ == 1 ? total_.units : 1;
    most_.units = total_.units - others;
  }

  const bool possible = most_.tasks >= least_.tasks && most_.units >= least_.units;
  floors_.reserve(types.size());
  for (uint32_t type = 0; type < types.size(); ++type) {
    floors_.push_back(possible ? ComputeFloor(type) : std::nullopt);
  }
}

std::optional<Resources> Demand::ComputeFloor(uint32_t type) const {
  const std::vector<GresSlot>& slots = types_[type].gres;
  std::optional<Grant> grant = GrantFor(type, least_, types_[type].Capacity());
  if (!grant) return std::nullopt;
  if (layout_.whole_nodes) return grant->taken;
  // Where several slots could serve, none of them is certain to be needed.
  for (const GresNeed& need : layout_.gres) {
    const auto serves = [&](const GresSlot& slot) { return Serves(slot, need); };
    if (std::ranges::count_if(slots, serves) < 2) continue;
    for (size_t i = 0; i < slots.size(); ++i) {
      if (serves(slots[i])) grant->taken[Resources::kGres + i] = 0;
    }
  }
  return grant->taken;
}

int64_t Demand::CpusFor(const NodeType& type, uint32_t tasks, int64_t gpus) const {
  const int64_t running = layout_.overcommit ? 1 : tasks;
  int64_t cpus = std::max<int64_t>(
      {running * layout_.cpus_per_task, layout_.min_cpus_per_node, gpus * layout_.cpus_per_gpu});
  const int64_t threads = UsableThreads(layout_, type);
  if (threads < type.threads_per_core || layout_.tasks_per_core > 0) {
    int64_t cores = DivideUp(cpus, threads);
    if (layout_.tasks_per_core > 0)
      cores = std::max(cores, DivideUp(running, layout_.tasks_per_core));
    cpus = cores * type.threads_per_core;
  }
  if (cpus > type.cpus) return cpus;
  return layout_.whole_nodes ? type.cpus
                             : std::min<int64_t>(DivideUp(cpus, type.unit) * type.unit, type.cpus);
}

Mebibytes Demand::MemoryFor(const NodeType& type, int64_t cpus, int64_t gpus) const {
  switch (layout_.memory_basis) {
    case MemoryBasis::kNode:
      return memory_;
    case MemoryBasis::kCpu:
      return memory_ * (cpus * UsableThreads(layout_, type) / type.threads_per_core);
    case MemoryBasis::kGpu:
      return memory_ * gpus;
    case MemoryBasis::kWholeNode:
      break;
  }
  return type.memory;
}

// The needs that name a type come first in the layout, so that the others do not take their slots.
bool Demand::TakeGres(const NodeType& type, Room part, const Resources& free, Grant& grant) const {
  for (const GresNeed& need : layout_.gres) {
    int64_t missing = CountOnNode(need, part);
    for (size_t i = 0; i < type.gres.size() && missing > 0; ++i) {
      const GresSlot& slot = type.gres[i];
      if (!Serves(slot, need)) continue;
      const int64_t left =
          (slot.consumable ? free[Resources::kGres + i] : slot.count) - grant.gres[i];
      const int64_t count = std::clamp<int64_t>(left, 0, missing);
      grant.gres[i] += count;
      missing -= count;
    }
    if (missing > 0) return false;
  }
  for (size_t i = 0; i < type.gres.size(); ++i) {
    if (!type.gres[i].consumable) continue;
    if (layout_.whole_nodes && layout_.jobs_per_cpu == 1) grant.gres[i] = type.gres[i].count;
    grant.taken[Resources::kGres + i] = grant.gres[i];
  }
  return true;
}

std::optional<Grant> Demand::GrantFor(uint32_t type_index, Room part, const Resources& free) const {
  const NodeType& type = types_[type_index];
  if (layout_.tasks_per_socket > 0 &&
      part.tasks > int64_t{layout_.tasks_per_socket} * type.sockets) {
    return std::nullopt;
  }
  int64_t gpus = 0;
  for (const GresNeed& need : layout_.gres) gpus += need.is_gpu ? CountOnNode(need, part) : 0;

  const int64_t cpus = CpusFor(type, part.tasks, gpus);
  if (cpus > type.cpus || (layout_.max_cpus_per_node > 0 && cpus > layout_.max_cpus_per_node)) {
    return std::nullopt;
  }
  Grant grant{.tasks = part.tasks,
              .cpus = static_cast<uint32_t>(cpus),
              .memory = MemoryFor(type, cpus, gpus)};
  if (grant.memory > type.memory || !TakeGres(type, part, free, grant)) return std::nullopt;
  grant.taken[Resources::kCpuParts] = cpus * (kPartsPerCpu / layout_.jobs_per_cpu);
  grant.taken[Resources::kMemory] = type.memory_is_consumable ? grant.memory : 0;
  if (!free.Covers(grant.taken)) return std::nullopt;
  return grant;
}

std::optional<Room> Demand::RoomIn(uint32_t type, const Resources& free) const {
  if (!floors_[type] || !free.Covers(*floors_[type])) return std::nullopt;
  if (!layout_.gres.empty() && !GrantFor(type, least_, free)) return std::nullopt;

  uint32_t most_tasks = most_.tasks;
  if (!layout_.overcommit && most_tasks > least_.tasks) {
    const int64_t cpus = free[Resources::kCpuParts] / (kPartsPerCpu / layout_.jobs_per_cpu);
    most_tasks = std::min<int64_t>(most_tasks, cpus / layout_.cpus_per_task);
  }
  // A node's CPUs and memory follow the larger of the two, so each can be raised on its own.
  return Room{.tasks = Largest(least_.tasks, most_tasks,
                               [&](uint32_t tasks) {
                                 return GrantFor(type, {tasks, least_.units}, free).has_value();
                               }),
              .units = Largest(least_.units, most_.units, [&](int64_t units) {
                return GrantFor(type, {least_.tasks, units}, free).has_value();
              })};
}

}  // namespace sluice::sched
