#include "ctld/core/smaller_request.h"

#include "common/base/strings.h"
#include "ctld/core/limits.h"
#include "ctld/core/membership.h"
#include "ctld/core/options.h"
#include "ctld/sched/search.h"

namespace sluice::core {
namespace {

using Spec = v1::JobSpec;

bool StartsNow(const State& state, const Spec& spec, sched::Plan& plan) {
  for (const std::string_view name : SplitList(spec.partition())) {
    const Partition* partition = state.inventory.FindPartition(name);
    if (partition == nullptr || partition->spec.state() != v1::PartitionSpec::UP ||
        !CheckAccess(state, spec, *partition).ok()) {
      continue;
    }
    const Result<Terms> terms = ResolveTerms(state, spec, *partition);
    if (!terms.ok() || CheckLimits(state, *terms) ||
        !CheckMembership(state, spec, *terms->regime).ok())
      continue;
    const Result<std::vector<Option>> options = OptionsOf(state, spec, *terms, Duration::max());
    if (!options.ok()) continue;
    for (const Option& option : *options) {
      const sched::Request request{&option.shape, terms->memory, LengthOf(terms->time_limit)};
      if (option.from > state.now) continue;
      const auto placement = sched::FitNow(plan, request, state.inventory.all);
      if (placement &&
          !ExcessNow(state, *terms->regime, NeedOf(state, spec.licenses(), *partition, *placement)))
        return true;
    }
  }
  return false;
}

}  // namespace

v1::Explanation::SmallerRequest FindSmallerRequest(const State& state, const Job& job,
                                                   sched::Plan& plan) {
  const Spec asked = job.spec->UnpackDemands();
  // The largest value below `present` that does, or 0.
  const auto largest = [&](int64_t present, auto set) {
    int64_t does = 0;
    for (int64_t fails = present; fails - does > 1;) {
      const int64_t middle = does + (fails - does) / 2;
      Spec spec = asked;
      set(spec, middle);
      (StartsNow(state, spec, plan) ? does : fails) = middle;
    }
    return does;
  };
  const v1::JobStatus& status = job.status;
  v1::Explanation::SmallerRequest smaller;
  if (const int64_t minutes =
          largest(LengthOf(status.time_limit()) / Minutes{1}, [](Spec& spec, int64_t value) {
            spec.set_time_limit(value);
            spec.clear_time_min();
          })) {
    smaller.set_time_limit(minutes);
  }
  if (const int64_t nodes = largest(asked.min_nodes(), [](Spec& spec, int64_t value) {
        spec.set_min_nodes(value);
        spec.clear_max_nodes();
      })) {
    smaller.set_nodes(nodes);
  }
  if (const int64_t tasks = largest(asked.tasks(), std::mem_fn(&Spec::set_tasks)))
    smaller.set_tasks(tasks);
  if (const int64_t cpus = largest(asked.cpus_per_task(), std::mem_fn(&Spec::set_cpus_per_task)))
    smaller.set_cpus_per_task(cpus);
  const auto [memory, set_memory] =
      status.has_memory_per_cpu() ? std::pair(status.memory_per_cpu(), &Spec::set_memory_per_cpu)
      : status.has_memory_per_gpu()
          ? std::pair(status.memory_per_gpu(), &Spec::set_memory_per_gpu)
          : std::pair(status.memory_per_node(), &Spec::set_memory_per_node);
  if (const int64_t less = largest(memory, std::mem_fn(set_memory))) smaller.set_memory(less);

  for (const Partition& partition : state.inventory.partitions) {
    if (partition.spec.hidden() || partition.spec.root_only() ||
        ListContains(asked.partition(), partition.name())) {
      continue;
    }
    Spec spec = asked;
    spec.set_partition(partition.name());
    spec.set_time_limit(status.time_limit());
    if (!StartsNow(state, spec, plan)) continue;
    smaller.set_partition(partition.name());
    break;
  }
  return smaller;
}

}  // namespace sluice::core
