#include "ctld/core/step_room.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace sluice::core {
namespace {

bool Serves(const v1::GresShare& have, const StepGres& wanted) {
  return have.name() == wanted.name && (wanted.type.empty() || have.type() == wanted.type);
}

template <typename Shares>
int64_t CountIn(const Shares& shares, const StepGres& wanted) {
  int64_t count = 0;
  for (const v1::GresShare& have : shares) count += Serves(have, wanted) ? have.count() : 0;
  return count;
}

int64_t GpusAmong(const StepRequest& step, const std::vector<int64_t>& gres) {
  int64_t count = 0;
  for (size_t i = 0; i < gres.size(); ++i) count += step.gres[i].name == "gpu" ? gres[i] : 0;
  return count;
}

int64_t DivideUp(int64_t amount, int64_t by) { return (amount + by - 1) / by; }

}  // namespace

StepRoom::StepRoom(const v1::NodeShare& share, uint32_t threads_per_core)
    : share_(&share),
      threads_per_core_(threads_per_core),
      cpus_(IndexSet::Parse(share.cpu_ids()).value_or(IndexSet{})),
      all_cpus_(std::ssize(cpus_)),
      memory_(share.memory()),
      gres_(share.gres().begin(), share.gres().end()) {}

void StepRoom::Subtract(const v1::NodeShare& held) {
  is_idle_ = false;
  cpus_.Remove(IndexSet::Parse(held.cpu_ids()).value_or(IndexSet{}));
  memory_ -= held.memory();
  for (const v1::GresShare& taken : held.gres()) {
    const auto own = std::ranges::find_if(gres_, [&](const v1::GresShare& gres) {
      return gres.name() == taken.name() && gres.type() == taken.type();
    });
    if (own == gres_.end()) continue;
    own->set_count(own->count() - taken.count());
    auto& devices = *own->mutable_devices();
    const auto is_taken = [&](uint32_t id) { return std::ranges::count(taken.devices(), id) > 0; };
    devices.erase(std::remove_if(devices.begin(), devices.end(), is_taken), devices.end());
  }
}

int64_t StepRoom::Free(const StepGres& gres) const { return CountIn(gres_, gres); }

int64_t StepRoom::Least(const StepRequest& step, const StepGres& gres, uint32_t tasks) const {
  const int64_t by_tasks =
      gres.name == "gpu" && step.tasks_per_gpu > 0 ? DivideUp(tasks, step.tasks_per_gpu) : 0;
  if (gres.all) return by_tasks > 0 ? by_tasks : CountIn(share_->gres(), gres);
  return std::max({gres.per_node, gres.per_task * tasks, by_tasks, int64_t{gres.per_step > 0}});
}

int64_t StepRoom::CpusFor(const StepRequest& step, uint32_t tasks, int64_t gpus) const {
  int64_t cpus = std::max(int64_t{step.cpus_per_task} * (step.overcommit ? 1 : tasks),
                          step.cpus_per_gpu * gpus);
  // The threads that it leaves unused are no good to another step.
  if (step.threads_per_core > 0 && step.threads_per_core < threads_per_core_)
    cpus = DivideUp(cpus, step.threads_per_core) * threads_per_core_;
  if (step.overcommit) cpus = std::min(cpus, all_cpus_);
  return step.all_cpus ? std::max(cpus, all_cpus_) : cpus;
}

Mebibytes StepRoom::MemoryFor(const StepRequest& step, int64_t cpus, int64_t gpus) const {
  using enum StepRequest::Memory;
  if (step.memory_basis == kUncounted) return 0;
  if (step.memory_basis == kAll) return share_->memory();
  const int64_t units = step.memory_basis == kPerCpu   ? cpus
                        : step.memory_basis == kPerGpu ? gpus
                                                       : 1;
  const Mebibytes amount = step.memory * units;
  return step.memory_is_default ? std::min(amount, share_->memory()) : amount;
}

bool StepRoom::Fits(const StepRequest& step, uint32_t tasks, const std::vector<int64_t>& gres,
                    Heed heed) const {
  const int64_t gpus = GpusAmong(step, gres);
  const int64_t cpus = CpusFor(step, tasks, heed >= Heed::kGres ? gpus : 0);
  if (cpus > std::ssize(cpus_)) return false;
  if (heed == Heed::kCpus) return true;
  for (size_t i = 0; i < gres.size(); ++i) {
    // Needs with a type come first, and draw on what one without could have had.
    int64_t wanted = gres[i];
    for (size_t j = 0; j < i && step.gres[i].type.empty(); ++j)
      wanted += step.gres[j].name == step.gres[i].name ? gres[j] : 0;
    if (wanted > Free(step.gres[i])) return false;
  }
  return heed == Heed::kGres || MemoryFor(step, cpus, gpus) <= memory_;
}

uint32_t StepRoom::Capacity(const StepRequest& step, Heed heed) const {
  std::vector<int64_t> gres(step.gres.size());
  const auto fits = [&](uint32_t tasks) {
    for (size_t i = 0; i < gres.size(); ++i) gres[i] = Least(step, step.gres[i], tasks);
    return Fits(step, tasks, gres, heed);
  };
  if (!fits(1)) return 0;
  const auto counts = std::views::iota(1U, step.tasks_per_node + 1);
  return std::ranges::partition_point(counts, fits) - counts.begin();
}

v1::NodeShare StepRoom::Take(const StepRequest& step, uint32_t tasks,
                             const std::vector<int64_t>& gres) const {
  const int64_t gpus = GpusAmong(step, gres);
  const int64_t cpus = CpusFor(step, tasks, gpus);
  v1::NodeShare share;
  share.set_node(share_->node());
  share.set_tasks(tasks);
  share.set_cpus(cpus);
  share.set_memory(MemoryFor(step, cpus, gpus));
  IndexSet ids;
  for (const uint32_t id : cpus_.ToVector()) {
    if (std::ssize(ids) < cpus) ids.Add(id);
  }
  share.set_cpu_ids(ids.ToString());

  std::vector<int64_t> missing = gres;
  for (const v1::GresShare& have : gres_) {
    int64_t count = 0;
    for (size_t i = 0; i < missing.size(); ++i) {
      const int64_t part =
          Serves(have, step.gres[i]) ? std::min(missing[i], have.count() - count) : 0;
      missing[i] -= part;
      count += part;
    }
    if (count == 0) continue;
    v1::GresShare& taken = *share.add_gres() = have;
    taken.set_count(count);
    if (count < taken.devices_size()) taken.mutable_devices()->Truncate(static_cast<int>(count));
  }
  return share;
}

std::vector<StepRoom> RoomsOf(const State& state, const Job& job, bool as_if_idle) {
  std::vector<StepRoom> rooms;
  std::unordered_map<std::string_view, size_t> positions;
  for (const v1::NodeShare& share : job.status.shares()) {
    const NodeIndex node = job.nodes[rooms.size()];
    positions.emplace(share.node(), rooms.size());
    rooms.emplace_back(
        share,
        node == kNoNode ? 1 : state.inventory.nodes[node].config->hardware.threads_per_core());
  }
  if (as_if_idle) return rooms;
  for (const v1::Step& step : job.status.steps()) {
    if (step.shares().empty() || job.notes.run().steps().at(step.id()).overlaps()) continue;
    for (const v1::NodeShare& held : step.shares()) {
      if (!held.released()) rooms[positions.at(held.node())].Subtract(held);
    }
  }
  return rooms;
}

}  // namespace sluice::core
