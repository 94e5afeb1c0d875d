#include "ctld/core/step_request.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/strings.h"
#include "common/notation/hostlist.h"

namespace sluice::core {
namespace {

using Memory = StepRequest::Memory;

// Small enough to multiply by a count of tasks or CPUs.
constexpr Mebibytes kMaxMemory = Mebibytes{1} << 40;
constexpr uint32_t kMaxCount = 1 << 16;

Status ReadDistribution(const Settings& settings, std::string_view text, StepRequest& step) {
  const std::string lower = ToLower(text);
  const auto [levels, packing] = SplitOnce(lower, ',');
  const auto [name, size] = SplitOnce(SplitOnce(levels, ':').first, '=');
  step.pack = packing ? packing == "pack"
                      : name == "pack" || settings.select_type_parameters.Has("CR_Pack_Nodes");
  if (name == "nopack") step.pack = false;
  if (name == "cyclic") step.order = StepRequest::Order::kCyclic;
  if (name == "arbitrary" || name == "hostfile") step.order = StepRequest::Order::kArbitrary;
  if (name != "plane") return {};
  step.order = StepRequest::Order::kPlane;
  step.plane = ParseNumber<uint32_t>(size.value_or("")).value_or(0);
  if (step.plane > 0) return {};
  return Refusal(Error::kInvalidRequest).Hint("a plane has a size, as in plane=2");
}

Status ReadNodes(const JobRecord& job, const StepComponent& component, StepRequest& step) {
  ASSIGN_OR_RETURN(const auto required, ExpandHostlist(component.spec().required_nodes()));
  ASSIGN_OR_RETURN(const auto listed, ExpandHostlist(component.spec().excluded_nodes()));
  const std::set<std::string_view> excluded(listed.begin(), listed.end());
  std::map<std::string_view, int> positions;
  for (int i = 0; i < job.status.shares_size(); ++i) {
    const v1::NodeShare& share = job.status.shares(i);
    if (share.released() || excluded.contains(share.node()) ||
        std::cmp_less(i, component.relative())) {
      continue;
    }
    step.candidates.push_back(i);
    positions.emplace(share.node(), i);
  }
  for (const std::string& name : required) {
    const auto found = positions.find(name);
    if (found == positions.end()) {
      return Refusal(Error::kNodeConfigUnavailable)
          .Hint("job {} has {}, and the step cannot use {}", job.id, job.status.nodes(), name);
    }
    step.required.push_back(found->second);
  }
  if (step.order == StepRequest::Order::kArbitrary) step.node_of_rank = step.required;
  if (step.order == StepRequest::Order::kArbitrary && required.empty()) {
    return Refusal(Error::kInvalidRequest).Hint("an arbitrary distribution needs a list of nodes");
  }
  return {};
}

void MakeDistinct(std::vector<int>& positions) {
  std::ranges::sort(positions);
  positions.erase(std::ranges::unique(positions).begin(), positions.end());
}

Status ReadRanks(const v1::JobSpec& spec, StepRequest& step) {
  if (spec.tasks() > step.node_of_rank.size()) {
    return Refusal(Error::kInvalidTaskCount)
        .Hint("the list has nodes for {} of {} tasks", step.node_of_rank.size(), spec.tasks());
  }
  if (spec.tasks() > 0) step.node_of_rank.resize(spec.tasks());
  step.tasks = step.node_of_rank.size();
  step.required = step.node_of_rank;
  MakeDistinct(step.required);
  step.min_nodes = step.max_nodes = step.required.size();
  return {};
}

Status CountNodes(const JobRecord& job, const v1::JobSpec& spec, StepRequest& step) {
  MakeDistinct(step.required);
  uint32_t most = step.candidates.size();
  if (spec.min_nodes() > 0) {
    step.min_nodes = spec.min_nodes();
    step.max_nodes = std::max(spec.max_nodes(), spec.min_nodes());
    // With more names than nodes, the names are a choice.
    if (step.required.size() > step.max_nodes) step.candidates = std::exchange(step.required, {});
  } else {
    for (const StepGres& gres : step.gres) {
      if (gres.per_step > 0) most = std::min<int64_t>(most, gres.per_step);
    }
    step.fewest_nodes = !step.required.empty();
    step.max_nodes = most;
    if (step.tasks == 0 && !step.fewest_nodes) step.min_nodes = most;
  }
  step.min_nodes =
      std::max<uint32_t>({step.min_nodes, 1, static_cast<uint32_t>(step.required.size())});
  step.max_nodes = std::min<size_t>(step.max_nodes, step.candidates.size());
  if (step.min_nodes > step.max_nodes) {
    return Refusal(Error::kNodeConfigUnavailable)
        .Hint("the step needs {} nodes, and can use {} of those of job {}", step.min_nodes,
              step.max_nodes, job.id);
  }
  if (step.tasks == 0) return {};
  step.max_nodes = std::min(step.max_nodes, step.tasks);
  if (step.tasks >= step.min_nodes && step.tasks <= uint64_t{step.tasks_per_node} * step.max_nodes)
    return {};
  return Refusal(step.tasks < step.min_nodes || spec.tasks_per_node() == 0
                     ? Error::kInvalidTaskCount
                     : Error::kTooManyCpus)
      .Hint("{} tasks do not go on {} nodes, with 1 to {} on each", step.tasks,
            std::max(step.min_nodes, step.max_nodes), step.tasks_per_node);
}

void ReadMemory(const Settings& settings, const JobRecord& job, const v1::JobSpec& spec,
                StepRequest& step) {
  const auto read = [&](const auto& source) {
    step.memory_basis = source.has_memory_per_cpu()   ? Memory::kPerCpu
                        : source.has_memory_per_gpu() ? Memory::kPerGpu
                                                      : Memory::kPerNode;
    step.memory = std::clamp<Mebibytes>(
        source.memory_per_cpu() + source.memory_per_gpu() + source.memory_per_node(), 0,
        kMaxMemory);
  };
  // MaxMemPerCPU may have spread what the job asked for over more CPUs.
  step.memory_is_default = spec.memory_case() == v1::JobSpec::MEMORY_NOT_SET ||
                           (spec.memory_per_cpu() > 0 &&
                            spec.memory_per_cpu() == job.spec->UnpackDemands().memory_per_cpu());
  step.memory_is_default ? read(job.status) : read(spec);
  if (step.memory == 0 || !settings.memory_is_consumable) step.memory_basis = Memory::kUncounted;
}

// What --exclusive alone has brought the job goes only to a step that takes the nodes whole, or
// steps that are meant to run side by side would wait for it.
void InheritGres(const Settings& settings, const JobRecord& job, StepRequest& step) {
  const v1::JobSpec spec = job.spec->UnpackDemands();
  const Result<std::vector<GresRequest>> asked =
      ParseGres(settings, fmt::format("{},{},{},{}", spec.tres_per_job(), spec.tres_per_node(),
                                      spec.tres_per_socket(), spec.tres_per_task()));
  for (const std::string& name : settings.gres_types) {
    if (step.all_cpus || (asked.ok() && std::ranges::count(*asked, name, &GresRequest::name) > 0))
      step.gres.push_back({.name = name, .all = true});
  }
}

Status ReadGres(const Settings& settings, const JobRecord& job, const v1::JobSpec& spec,
                StepRequest& step) {
  const std::pair<std::string_view, int64_t StepGres::*> lists[] = {
      {spec.tres_per_job(), &StepGres::per_step},
      {spec.tres_per_node(), &StepGres::per_node},
      {spec.tres_per_socket(), &StepGres::per_node},
      {spec.tres_per_task(), &StepGres::per_task}};
  bool named = false;
  for (const auto& [text, amount] : lists) {
    named |= std::ranges::any_of(SplitList(text),
                                 [](std::string_view item) { return !item.starts_with("cpu="); });
    ASSIGN_OR_RETURN(const std::vector<GresRequest> requests, ParseGres(settings, text));
    for (const GresRequest& request : requests) {
      auto same = std::ranges::find_if(step.gres, [&](const StepGres& other) {
        return other.name == request.name && other.type == request.type;
      });
      if (same == step.gres.end()) same = step.gres.insert(same, {request.name, request.type});
      (*same).*amount = std::max((*same).*amount, request.count);
    }
  }
  // Those that name a type choose first.
  std::ranges::stable_partition(step.gres, [](const StepGres& gres) { return !gres.type.empty(); });
  if (!named) InheritGres(settings, job, step);
  return {};
}

// With --ntasks-per-gpu, the count of GPUs gives that of the tasks.
void CountTasksByGpus(StepRequest& step) {
  for (const StepGres& gres : step.gres) {
    if (gres.name != "gpu" || step.tasks_per_gpu == 0 || step.tasks > 0) continue;
    const auto tasks_for = [&](int64_t gpus) {
      return static_cast<uint32_t>(std::min<int64_t>(gpus * step.tasks_per_gpu, kUnlimited));
    };
    step.tasks = tasks_for(gres.per_step);
    if (gres.per_node > 0) step.tasks_per_node = tasks_for(gres.per_node);
  }
}

}  // namespace

Result<StepRequest> ResolveStep(const Settings& settings, const JobRecord& job,
                                const StepComponent& component) {
  const v1::JobSpec& spec = component.spec();
  const bool takes_all = component.external_launcher() || component.interactive();
  StepRequest step{.tasks = spec.tasks(),
                   .tasks_per_node = spec.tasks_per_node(),
                   .tasks_per_gpu = std::min(spec.tasks_per_gpu(), kMaxCount),
                   .cpus_per_task = std::clamp(spec.cpus_per_task(), 1U, kMaxCount),
                   .cpus_per_gpu = std::min(spec.cpus_per_gpu(), kMaxCount),
                   .threads_per_core = spec.threads_per_core(),
                   .all_cpus = takes_all || !component.exact(),
                   .overcommit = takes_all || spec.overcommit(),
                   .overlaps = takes_all || component.overlap()};
  if (component.interactive()) {
    step.tasks = 1;
    step.candidates = {0};
  }
  if (takes_all) {
    step.memory_basis = Memory::kAll;
    InheritGres(settings, job, step);
  } else {
    ReadMemory(settings, job, spec, step);
    RETURN_IF_REFUSED(ReadGres(settings, job, spec, step));
    CountTasksByGpus(step);
  }
  if (step.tasks == 0 && step.tasks_per_node > settings.max_tasks_per_node) {
    return Refusal(Error::kInvalidTaskCount)
        .Hint("MaxTasksPerNode is {}", settings.max_tasks_per_node);
  }
  if (step.tasks_per_node == 0) step.tasks_per_node = step.tasks == 0 ? 1 : kUnlimited;
  step.tasks_per_node = std::min({step.tasks_per_node, settings.max_tasks_per_node, kMaxCount});
  if (component.interactive()) return step;

  RETURN_IF_REFUSED(ReadDistribution(settings, spec.distribution(), step));
  RETURN_IF_REFUSED(ReadNodes(job, component, step));
  if (step.order == StepRequest::Order::kArbitrary) {
    step.tasks_per_node = std::min(settings.max_tasks_per_node, kMaxCount);
    RETURN_IF_REFUSED(ReadRanks(spec, step));
  } else {
    RETURN_IF_REFUSED(CountNodes(job, spec, step));
  }
  return step;
}

}  // namespace sluice::core
