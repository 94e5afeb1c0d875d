#include "ctld/core/terms.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "common/notation/size.h"
#include "common/notation/time.h"
#include "ctld/core/accounting.h"

namespace sluice::core {
namespace {

using sched::GresNeed;
using sched::Layout;
using sched::MemoryBasis;

constexpr std::string_view kGpu = "gpu";

uint32_t Clamped(int64_t count) { return std::min<int64_t>(count, INT32_MAX); }
int64_t DivideUp(int64_t amount, int64_t by) { return (amount + by - 1) / by; }
uint32_t LimitOrZero(uint32_t limit) { return limit == kUnlimited ? 0 : limit; }

// The partition's limits, less those that the QOS lifts.
uint32_t MaxTime(const Terms& terms) {
  return terms.regime->Has(v1::Qos::PARTITION_TIME_LIMIT) ? kUnlimited
                                                          : terms.partition->max_time();
}
uint32_t MaxNodes(const Terms& terms) {
  return terms.regime->Has(v1::Qos::PARTITION_MAX_NODES) ? kUnlimited
                                                         : terms.partition->max_nodes();
}
uint32_t MinNodes(const Terms& terms) {
  return terms.regime->Has(v1::Qos::PARTITION_MIN_NODES) ? 0 : terms.partition->spec.min_nodes();
}

uint32_t LimitOf(const Terms& terms, v1::Limit::Kind kind, size_t dimension = kJobsDimension) {
  const Rule* rule = terms.regime->Find(kind, dimension);
  return rule != nullptr ? Clamped(rule->value) : kUnlimited;
}

// A job that could be laid out in several ways is kept to those that its limits allow.
void FitWithinLimits(Terms& terms) {
  Layout& layout = terms.layout;
  const uint32_t nodes = LimitOf(terms, v1::Limit::MAX_TRES_PER_JOB, kNodeDimension);
  if (layout.grow) layout.max_nodes = std::clamp(nodes, layout.min_nodes, layout.max_nodes);
  const uint32_t cpus = LimitOf(terms, v1::Limit::MAX_TRES_PER_NODE, kCpuDimension);
  if (cpus != kUnlimited && cpus >= terms.CpusPerNode() &&
      int64_t{cpus} * std::min(layout.max_nodes, terms.partition->node_count) >= terms.Cpus() &&
      !layout.whole_nodes && (layout.max_cpus_per_node == 0 || cpus < layout.max_cpus_per_node)) {
    layout.max_cpus_per_node = cpus;
  }
}

uint32_t TimeLimit(const State& state, const v1::JobSpec& spec, const Terms& terms) {
  const Partition& partition = *terms.partition;
  const uint32_t wall = LimitOf(terms, v1::Limit::MAX_WALL);
  uint32_t limit = wall != kUnlimited ? std::clamp(wall, 1U, std::max(MaxTime(terms), 1U))
                                      : partition.max_time();
  if (spec.has_time_limit()) {
    limit = spec.time_limit() == 0 ? kUnlimited : spec.time_limit();
  } else if (partition.spec.default_time() > 0) {
    limit = partition.spec.default_time();
  }
  // A job that will settle for less is cut to what the partition and its deadline allow.
  if (spec.time_min() > 0 || !spec.has_time_limit()) {
    int64_t allowed = std::min(MaxTime(terms), spec.time_min() > 0 ? wall : kUnlimited);
    if (spec.deadline() > 0)
      allowed = std::min(allowed, (spec.deadline() - ToUnix(state.now)) / 60);
    limit = std::min<int64_t>(limit, std::max<int64_t>({allowed, spec.time_min(), 1}));
  }
  return limit;
}

void ResolveSharing(const Settings& settings, const v1::JobSpec& spec, Terms& terms) {
  using Policy = v1::PartitionSpec;
  const Policy& partition = terms.partition->spec;
  terms.sharing = spec.sharing();
  if (partition.oversubscribe() == Policy::OVERSUBSCRIBE_EXCLUSIVE) {
    terms.sharing = v1::JobSpec::SHARING_EXCLUSIVE;
  } else if (partition.exclusive_user() && terms.sharing != v1::JobSpec::SHARING_EXCLUSIVE) {
    terms.sharing = v1::JobSpec::SHARING_EXCLUSIVE_USER;
  }
  const bool offered = spec.sharing() == v1::JobSpec::SHARING_OVERSUBSCRIBE;
  if (partition.oversubscribe() == Policy::OVERSUBSCRIBE_FORCE ||
      (partition.oversubscribe() == Policy::OVERSUBSCRIBE_YES && offered)) {
    constexpr uint32_t kDefaultCount = 4;
    const uint32_t count =
        partition.has_oversubscribe_count() ? partition.oversubscribe_count() : kDefaultCount;
    terms.layout.jobs_per_cpu = std::clamp(count, 1U, 1000U);
  } else if (terms.sharing == v1::JobSpec::SHARING_OVERSUBSCRIBE) {
    terms.sharing = v1::JobSpec::SHARING_DEFAULT;
  }
  terms.layout.whole_nodes = terms.sharing == v1::JobSpec::SHARING_EXCLUSIVE ||
                             settings.allocation_unit == AllocationUnit::kNode;
  terms.layout.least_loaded =
      partition.least_loaded() || settings.select_type_parameters.Has("CR_LLN");
}

Status ResolveGres(const State& state, const v1::JobSpec& spec, Terms& terms) {
  struct Source {
    const std::string& text;
    int64_t GresNeed::*amount;
    int64_t factor;
  };
  const Source sources[] = {
      {spec.tres_per_job(), &GresNeed::per_job, 1},
      {spec.tres_per_node(), &GresNeed::per_node, 1},
      {spec.tres_per_socket(), &GresNeed::per_node, std::max(spec.sockets_per_node(), 1U)},
      {spec.tres_per_task(), &GresNeed::per_task, 1},
  };
  std::vector<GresNeed>& needs = terms.layout.gres;
  for (const Source& source : sources) {
    ASSIGN_OR_RETURN(const std::vector<GresRequest> requests,
                     ParseGres(state.settings(), source.text));
    for (const GresRequest& request : requests) {
      const size_t i =
          std::ranges::find_if(terms.gres,
                               [&](const GresRequest& other) {
                                 return other.name == request.name && other.type == request.type;
                               }) -
          terms.gres.begin();
      if (i == needs.size()) {
        terms.gres.push_back(request);
        needs.push_back({.name = state.inventory.SymbolOf(request.name),
                         .type = state.inventory.SymbolOf(request.type),
                         .is_gpu = request.name == kGpu});
      }
      needs[i].*source.amount = std::max(needs[i].*source.amount, request.count * source.factor);
    }
  }
  if (std::ranges::count_if(needs, [](const GresNeed& need) { return need.per_job > 0; }) > 1) {
    return Refusal(Error::kInvalidGres)
        .Hint("only one kind can be asked for as a total; ask for the others per node");
  }
  return {};
}

// --ntasks-per-gpu gives whichever of the two counts is missing.
Status ApplyTasksPerGpu(const State& state, uint32_t tasks_per_gpu, Terms& terms) {
  Layout& layout = terms.layout;
  const auto gpu = std::ranges::find_if(layout.gres, &GresNeed::is_gpu);
  if (gpu == layout.gres.end()) {
    if (layout.tasks == 0) {
      return Refusal(Error::kInvalidGres)
          .Hint("--ntasks-per-gpu needs --ntasks or a count of GPUs");
    }
    terms.gres.push_back({.name = std::string(kGpu)});
    layout.gres.push_back({.name = state.inventory.SymbolOf(kGpu),
                           .per_job = DivideUp(layout.tasks, tasks_per_gpu),
                           .is_gpu = true});
  } else if (layout.tasks == 0) {
    layout.tasks = Clamped(gpu->per_job * tasks_per_gpu);
    if (gpu->per_node > 0) layout.tasks_per_node = Clamped(gpu->per_node * tasks_per_gpu);
  }
  layout.cpus_per_gpu =
      std::max(layout.cpus_per_gpu, Clamped(int64_t{layout.cpus_per_task} * tasks_per_gpu));
  return {};
}

Status ResolveNodeCount(const State& state, const v1::JobSpec& spec, Terms& terms) {
  Layout& layout = terms.layout;
  ASSIGN_OR_RETURN(const NodeSet required, state.inventory.Resolve(spec.required_nodes()));
  uint32_t least = std::max(spec.min_nodes(), 1U);
  uint32_t most = spec.max_nodes() > 0 ? spec.max_nodes() : spec.min_nodes();
  if (most > 0 && most < least) {
    return Refusal(Error::kInvalidNodeCount)
        .Hint("the maximum, {}, is below the minimum, {}", most, least);
  }
  // With more nodes named than the job may have, it runs on some of them.
  least =
      std::max<uint32_t>(least, std::min<size_t>(required.size(), most > 0 ? most : kUnlimited));
  if (spec.min_nodes() == 0) least = std::max(least, MinNodes(terms));
  if (layout.tasks > 0 && layout.tasks_per_node > 0) {
    least = std::max<uint32_t>(least, DivideUp(layout.tasks, layout.tasks_per_node));
  }
  bool open_ended = layout.tasks > 0;
  for (GresNeed& need : layout.gres) {
    if (need.per_job > 0 && need.per_task > 0 && layout.tasks == 0) {
      layout.tasks = Clamped(DivideUp(need.per_job, need.per_task));
    }
    if (need.per_job > 0 && need.per_node > 0)
      least = std::max(least, Clamped(DivideUp(need.per_job, need.per_node)));
    if (need.per_job > 0 && need.per_job < least) {
      return Refusal(Error::kInvalidGres).Hint("{} nodes need at least as many GPUs", least);
    }
    if (need.per_task > 0 || need.per_node > 0) need.per_job = 0;
    open_ended |= need.per_job > 0 || layout.tasks > 0;
  }
  if (most > 0 && least > most) {
    return Refusal(Error::kTooManyCpus)
        .Hint("the request needs {} nodes and allows {}", least, most);
  }
  if (layout.tasks > 0) layout.tasks = std::max(layout.tasks, least);
  layout.grow = (most > least && !spec.use_min_nodes()) || spec.spread();
  if (most == 0) most = open_ended ? kUnlimited : least;
  layout.min_nodes = least;
  layout.max_nodes = std::max(least, std::min(most, MaxNodes(terms)));
  return {};
}

// The list names a node once for each of its tasks. The planner knows no amounts for single nodes,
// so each gets room for the most that any has.
Status MakeRoomForRanks(const v1::JobSpec& spec, Layout& layout) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ExpandHostlist(spec.required_nodes()));
  std::map<std::string_view, int64_t> tasks;
  for (const std::string& name : names) {
    layout.min_cpus_per_node =
        std::max(layout.min_cpus_per_node, Clamped(++tasks[name] * layout.cpus_per_task));
  }
  return {};
}

MemorySetting DefaultMemory(const Settings& settings, const v1::PartitionSpec& partition) {
  if (partition.default_memory_per_cpu() > 0) return {partition.default_memory_per_cpu(), true};
  if (partition.default_memory_per_node() > 0) return {partition.default_memory_per_node(), false};
  return settings.default_memory;
}

MemorySetting MaxMemory(const Settings& settings, const v1::PartitionSpec& partition) {
  if (partition.max_memory_per_cpu() > 0) return {partition.max_memory_per_cpu(), true};
  if (partition.max_memory_per_node() > 0) return {partition.max_memory_per_node(), false};
  return settings.max_memory;
}

void ResolveMemory(const Settings& settings, const v1::JobSpec& spec, Terms& terms) {
  const v1::PartitionSpec& partition = terms.partition->spec;
  Layout& layout = terms.layout;
  const MemorySetting max = MaxMemory(settings, partition);
  const auto set = [&](MemoryBasis basis, Mebibytes amount) {
    layout.memory_basis = amount == 0 ? MemoryBasis::kWholeNode : basis;
    terms.memory = amount;
  };
  const Mebibytes per_gpu = partition.default_memory_per_gpu() > 0
                                ? partition.default_memory_per_gpu()
                                : settings.default_memory_per_gpu;
  if (spec.has_memory_per_node()) {
    set(MemoryBasis::kNode, spec.memory_per_node());
  } else if (spec.has_memory_per_cpu()) {
    set(MemoryBasis::kCpu, spec.memory_per_cpu());
  } else if (terms.Gpus() > 0 && (spec.has_memory_per_gpu() || per_gpu > 0)) {
    set(MemoryBasis::kGpu, spec.has_memory_per_gpu() ? spec.memory_per_gpu() : per_gpu);
  } else {
    MemorySetting fallback = DefaultMemory(settings, partition);
    if (fallback.amount == 0) fallback = max;
    set(fallback.per_cpu ? MemoryBasis::kCpu : MemoryBasis::kNode, fallback.amount);
  }
  if (max.amount == 0) return;
  if (!max.per_cpu) {
    if (layout.memory_basis == MemoryBasis::kWholeNode) set(MemoryBasis::kNode, max.amount);
    return;
  }
  // MaxMemPerCPU is met by paying for the memory with CPUs.
  const int64_t cpus = DivideUp(terms.memory, max.amount);
  if (layout.memory_basis == MemoryBasis::kCpu) {
    layout.cpus_per_task = Clamped(layout.cpus_per_task * cpus);
    terms.memory = DivideUp(terms.memory, cpus);
  } else if (layout.memory_basis == MemoryBasis::kNode) {
    layout.min_cpus_per_node = std::max(layout.min_cpus_per_node, Clamped(cpus));
  } else if (layout.memory_basis == MemoryBasis::kGpu) {
    layout.cpus_per_gpu = std::max(layout.cpus_per_gpu, Clamped(cpus));
  }
}

Mebibytes TotalMemory(const State& state, const Terms& terms) {
  switch (terms.layout.memory_basis) {
    case MemoryBasis::kNode:
      return terms.memory * terms.layout.min_nodes;
    case MemoryBasis::kCpu:
      return terms.memory * terms.Cpus();
    case MemoryBasis::kGpu:
      return terms.memory * terms.Gpus();
    case MemoryBasis::kWholeNode:
      break;
  }
  if (terms.partition->node_count == 0) return 0;
  return state.ledger->TypeOf(*terms.partition->nodes.begin()).memory * terms.layout.min_nodes;
}

}  // namespace

uint32_t Terms::Tasks() const {
  if (layout.tasks > 0) return layout.tasks;
  return Clamped(int64_t{layout.min_nodes} * std::max(layout.tasks_per_node, 1U));
}

int64_t Terms::Gpus() const {
  int64_t gpus = 0;
  for (const GresRequest& request : gres) gpus += request.name == kGpu ? request.count : 0;
  return Clamped(gpus);
}

int64_t Terms::Cpus() const {
  const int64_t running = layout.overcommit ? layout.min_nodes : Tasks();
  return Clamped(std::max({running * layout.cpus_per_task, Gpus() * layout.cpus_per_gpu,
                           int64_t{layout.min_nodes} * layout.min_cpus_per_node}));
}

uint32_t Terms::CpusPerNode() const {
  const bool exact = layout.tasks_per_node > 0 && !layout.overcommit &&
                     (layout.tasks == 0 || layout.tasks >= layout.tasks_per_node);
  const int64_t tasks = exact ? layout.tasks_per_node : 1;
  return std::max(Clamped(tasks * layout.cpus_per_task), layout.min_cpus_per_node);
}

Result<Terms> ResolveTerms(const State& state, const v1::JobSpec& spec,
                           const Partition& partition) {
  const Settings& settings = state.settings();
  Terms terms{.partition = &partition, .regime = &RegimeOf(state, spec, &partition)};
  terms.time_limit = TimeLimit(state, spec, terms);
  Layout& layout = terms.layout;
  layout.tasks = spec.tasks();
  layout.tasks_per_node = spec.tasks_per_node();
  if (layout.tasks == 0 && layout.tasks_per_node == 0) {
    layout.tasks_per_node = Clamped(int64_t{spec.tasks_per_socket()} * spec.sockets_per_node());
  }
  layout.tasks_per_socket = spec.tasks_per_socket();
  layout.tasks_per_core = spec.tasks_per_core();
  if (!spec.has_tasks_per_core() && settings.select_type_parameters.Has("CR_ONE_TASK_PER_CORE")) {
    layout.tasks_per_core = 1;
  }
  layout.threads_per_core = spec.threads_per_core();
  layout.cpus_per_task = std::max(spec.cpus_per_task(), 1U);
  layout.min_cpus_per_node = spec.min_cpus_per_node();
  layout.max_cpus_per_node = LimitOrZero(partition.spec.max_cpus_per_node());
  layout.overcommit = spec.overcommit();
  layout.contiguous = spec.contiguous();
  layout.even_tasks = spec.spread() || spec.distribution().starts_with("cyclic");
  layout.cpus_per_gpu = spec.cpus_per_gpu();
  if (layout.cpus_per_gpu == 0 && !spec.has_cpus_per_task()) {
    const uint32_t own = partition.spec.default_cpus_per_gpu();
    layout.cpus_per_gpu = own > 0 ? own : settings.default_cpus_per_gpu;
  }
  ResolveSharing(settings, spec, terms);
  ASSIGN_OR_RETURN(layout.licenses, ParseLicenses(state.inventory, spec.licenses()));
  RETURN_IF_REFUSED(ResolveGres(state, spec, terms));
  if (spec.tasks_per_gpu() > 0)
    RETURN_IF_REFUSED(ApplyTasksPerGpu(state, spec.tasks_per_gpu(), terms));
  RETURN_IF_REFUSED(ResolveNodeCount(state, spec, terms));
  if (StartsWithIgnoringCase(spec.distribution(), "arbitrary") && !layout.overcommit)
    RETURN_IF_REFUSED(MakeRoomForRanks(spec, layout));

  for (size_t i = 0; i < layout.gres.size(); ++i) {
    const GresNeed& need = layout.gres[i];
    terms.gres[i].count =
        std::max({need.per_job, need.per_node * layout.min_nodes, need.per_task * terms.Tasks()});
  }
  std::ranges::stable_partition(layout.gres,
                                [](const GresNeed& need) { return need.type != sched::kAnyType; });
  ResolveMemory(settings, spec, terms);
  FitWithinLimits(terms);
  return terms;
}

std::optional<Breach> CheckLimits(const State& state, const Terms& terms) {
  const Partition& partition = *terms.partition;
  const uint32_t nodes = terms.layout.min_nodes;
  if (terms.time_limit > MaxTime(terms)) {
    return Breach{"PartitionTimeLimit",
                  Refusal(Error::kInvalidTimeLimit)
                      .Hint("partition {} allows {}, and the job asks for {}", partition.name(),
                            FormatMinutes(partition.max_time()), FormatMinutes(terms.time_limit))};
  }
  const uint32_t most = std::min(MaxNodes(terms), partition.node_count);
  if (nodes > most || nodes < MinNodes(terms)) {
    return Breach{
        "PartitionNodeLimit",
        Refusal(Error::kInvalidNodeCount)
            .Hint("partition {} takes jobs of {} to {} nodes, and this one needs {}",
                  partition.name(), std::max(partition.spec.min_nodes(), 1U), most, nodes)};
  }
  if (terms.Cpus() > partition.cpus && terms.layout.max_nodes > 1 &&
      terms.CpusPerNode() <= partition.cpus / partition.node_count) {
    return Breach{"PartitionConfig", Refusal(Error::kTooManyCpus)
                                         .Hint("partition {} has {} CPUs, and the job needs {}",
                                               partition.name(), partition.cpus, terms.Cpus())};
  }
  const MemorySetting max = MaxMemory(state.settings(), partition.spec);
  const Mebibytes per_node =
      TotalMemory(state, terms) / std::max(std::min(terms.layout.max_nodes, terms.Tasks()), 1U);
  const Mebibytes needed =
      terms.layout.memory_basis == MemoryBasis::kNode ? terms.memory : per_node;
  if (max.amount > 0 && !max.per_cpu && needed > max.amount) {
    return Breach{"MaxMemPerLimit",
                  Refusal(Error::kInvalidMemory)
                      .Hint("partition {} allows {} on a node, and the job needs {}",
                            partition.name(), FormatMemory(max.amount), FormatMemory(needed))};
  }
  return std::nullopt;
}

TresList TresOf(const State& state, const v1::JobSpec& spec, const Terms& terms) {
  TresList tres;
  AddTres(tres, "cpu", terms.Cpus());
  AddTres(tres, "mem", TotalMemory(state, terms));
  AddTres(tres, "node", terms.layout.min_nodes);
  AddTres(tres, "billing", terms.Cpus());
  for (const GresRequest& gres : terms.gres) AddGresTres(state.settings(), gres, tres);
  AddLicenseTres(state.settings(), state.inventory, spec.licenses(), tres);
  ApplyBilling(state.settings(), *terms.partition, tres);
  return tres;
}

void ShowTerms(const State& state, const v1::JobSpec& spec, const Terms& terms, JobRecord& job) {
  v1::JobStatus& status = job.status;
  status.set_time_limit(terms.time_limit);
  status.set_node_count(terms.layout.min_nodes);
  status.set_cpus(terms.Cpus());
  status.set_tasks(terms.Tasks());
  status.set_cpus_per_task(terms.layout.cpus_per_task);
  status.set_min_cpus_per_node(terms.CpusPerNode());
  status.set_sharing(terms.sharing);
  if (terms.layout.memory_basis == MemoryBasis::kCpu) {
    status.set_memory_per_cpu(terms.memory);
  } else if (terms.layout.memory_basis == MemoryBasis::kGpu) {
    status.set_memory_per_gpu(terms.memory);
  } else {
    status.set_memory_per_node(terms.memory);
  }
  job.SetRequestedTres(TresOf(state, spec, terms));
  const Regime& regime = *terms.regime;
  status.set_association_id(regime.association != nullptr ? regime.association->id() : 0);
  status.set_qos_id(regime.qos != nullptr ? regime.qos->id() : 0);
}

v1::PreemptMode PreemptModeOf(const Settings& settings, const Partition& partition) {
  if (partition.spec.has_preempt_mode()) return partition.spec.preempt_mode();
  switch (settings.preempt.mode) {
    case PreemptSettings::Mode::kCancel:
      return v1::PREEMPT_CANCEL;
    case PreemptSettings::Mode::kRequeue:
      return v1::PREEMPT_REQUEUE;
    case PreemptSettings::Mode::kSuspend:
      return v1::PREEMPT_SUSPEND;
    case PreemptSettings::Mode::kOff:
      break;
  }
  return v1::PREEMPT_OFF;
}

}  // namespace sluice::core
