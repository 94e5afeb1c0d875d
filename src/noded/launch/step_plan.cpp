#include "noded/launch/step_plan.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <vector>

#include "common/base/strings.h"
#include "common/job/file_pattern.h"
#include "noded/launch/allotment.h"
#include "noded/launch/cpu_binding.h"
#include "noded/launch/gpus.h"
#include "noded/launch/plan.h"
#include "noded/wire/environment.h"

namespace sluice::node {
namespace {

using Asked = LaunchTasks::Stream;
using Stream = StepPlan::Stream;

Refusal Invalid(std::string_view what) { return Refusal(Error::kInvalidRequest).Hint("{}", what); }

Stream Route(const Asked& asked, const StepPlan& plan, uint32_t rank, const Site& site) {
  Stream stream;
  if (asked.kind() == Asked::FILE) {
    stream.set_route(Stream::FILE);
    stream.set_path(ExpandForTask(asked.pattern(), site.node.name, plan.part(), rank));
  } else if (asked.kind() == Asked::SRUN && !plan.launch().has_terminal() &&
             (!asked.has_only_rank() || asked.only_rank() == rank)) {
    stream.set_route(Stream::SRUN);
  }
  return stream;
}

void AddStreams(const StepPlan& plan, const Site& site, StepPlan::Task& task) {
  const LaunchTasks& launch = plan.launch();
  if (launch.has_terminal() && launch.terminal_rank() == task.rank()) {
    for (int number = 0; number < 3; ++number) task.add_streams()->set_route(Stream::TERMINAL);
    return;
  }
  *task.add_streams() = Route(launch.input(), plan, task.rank(), site);
  const Stream& output = *task.add_streams() = Route(launch.output(), plan, task.rank(), site);
  Stream& error = *task.add_streams() = launch.error().kind() == Asked::AS_OUTPUT
                                            ? output
                                            : Route(launch.error(), plan, task.rank(), site);
  if (error.route() == Stream::FILE && error.path() == output.path())
    error.set_route(Stream::AS_OUTPUT);
}

IndexSet ToSet(const std::vector<uint32_t>& members) {
  IndexSet set;
  for (const uint32_t member : members) set.Add(member);
  return set;
}

Status AddGpus(const v1::NodeShare& share, const Site& site, Environment& environment,
               StepPlan& plan) {
  // Otherwise they are the user's own business.
  if (HasGpus(site.node) || environment.Get("SLURM_JOB_GPUS") ||
      environment.Get("SLURM_STEP_GPUS")) {
    for (const std::string_view name : kGpuVariables) environment.Unset(name);
  }
  environment.Unset("SLURM_STEP_GPUS");
  environment.Unset("SLURM_GPUS_ON_NODE");
  const Gpus gpus = GpusOf(share, site.node);
  if (gpus.count > 0) environment.Put(fmt::format("SLURM_GPUS_ON_NODE={}", gpus.count));
  if (gpus.numbers.empty()) return {};

  const LaunchTasks& launch = plan.launch();
  std::optional<GpuBinding> binding =
      launch.gpu_bind().empty() ? GpuBinding() : ParseGpuBinding(launch.gpu_bind());
  if (!binding) return Invalid("--gpu-bind");
  if (binding->kind == GpuBinding::Kind::kDefault && launch.gpus_per_task() > 0)
    binding = {GpuBinding::Kind::kPerTask, binding->verbose, launch.gpus_per_task()};
  for (int index = 0; index < plan.tasks_size(); ++index) {
    StepPlan::Task& task = *plan.mutable_tasks(index);
    std::vector<uint32_t> numbers = BindGpus(*binding, gpus.numbers, index);
    if (numbers.empty()) {
      numbers = {gpus.numbers.front()};
      *task.mutable_report() += fmt::format(
          "error: --gpu-bind names no GPU of the step for task {}, which gets the first\n",
          task.rank());
    }
    const std::string list = Join(numbers);
    task.add_environment("SLURM_STEP_GPUS=" + list);
    for (const std::string_view name : kGpuVariables)
      task.add_environment(fmt::format("{}={}", name, list));
    if (!binding->verbose) continue;
    *task.mutable_report() += fmt::format(
        "gpu-bind: usable_gres=0x{}; bit_alloc=0x{}; local_inx=0; global_list={}; local_list={}\n",
        HexMask(ToSet(numbers)), HexMask(ToSet(gpus.numbers)), list, list);
  }
  return {};
}

Status AddCpus(const v1::Step& step, const v1::NodeShare& share, const Site& site,
               Environment& environment, StepPlan& plan) {
  const LaunchTasks& launch = plan.launch();
  std::optional<CpuBinding> binding =
      launch.cpu_bind().empty() ? CpuBinding() : ParseCpuBinding(launch.cpu_bind());
  if (!binding) return Invalid("--cpu-bind");
  // Like a script, salloc's shell has all the CPUs, and no variable that would bind its own steps.
  const bool is_shell = step.id() == "interactive";
  if (is_shell) binding = {CpuBinding::Kind::kNone};
  ASSIGN_OR_RETURN(
      const CpuPlacement placement,
      PlaceTasks(LocalMachine(), site.node.hardware, share,
                 {*std::move(binding), static_cast<uint32_t>(plan.tasks_size()),
                  launch.cpus_per_task(), launch.threads_per_core(), step.distribution()},
                 site.settings.task_plugin_param));
  for (int index = 0; index < plan.tasks_size(); ++index) {
    StepPlan::Task& task = *plan.mutable_tasks(index);
    const IndexSet& mask = placement.masks[index];
    for (const uint32_t cpu : mask.ToVector()) task.add_cpus(cpu);
    if (!placement.verbose) continue;
    *task.mutable_report() += fmt::format("cpu-bind={} - {}, task {:2} {:2} [{{}}]: mask 0x{}{}\n",
                                          placement.word, site.node.name, task.rank(), index,
                                          ToLower(HexMask(mask)), mask.empty() ? "" : " set");
  }
  if (is_shell || placement.list.size() > kMaxBindingList) return {};
  const std::string_view verbosity = placement.verbose ? "verbose" : "quiet";
  environment.Put(fmt::format("SLURM_CPU_BIND={},{}{}", verbosity, placement.type, placement.list));
  environment.Put(fmt::format("SLURM_CPU_BIND_LIST={}", placement.list));
  environment.Put(fmt::format("SLURM_CPU_BIND_TYPE={}", placement.type));
  environment.Put(fmt::format("SLURM_CPU_BIND_VERBOSE={}", verbosity));
  return {};
}

void AddTasks(const v1::NodeShare& share, const Site& site, Environment& environment,
              StepPlan& plan) {
  std::vector<uint32_t> ranks;
  for (const uint32_t rank : share.ranks()) {
    StepPlan::Task& task = *plan.add_tasks();
    task.set_rank(plan.launch().first_rank() + rank);
    task.add_environment(fmt::format("SLURM_LOCALID={}", ranks.size()));
    task.add_environment(fmt::format("SLURM_PROCID={}", task.rank()));
    AddStreams(plan, site, task);
    ranks.push_back(task.rank());
  }
  environment.Put("SLURMD_NODENAME=" + site.node.name);
  environment.Put("SLURM_CONF=" + site.settings.path);
  environment.Put(fmt::format("SLURM_CPUS_ON_NODE={}", share.cpus()));
  environment.Put("SLURM_GTIDS=" + Join(ranks));
  environment.Put(fmt::format("SLURM_NODEID={}", plan.part()));
}

void AddHooks(const Settings& settings, StepPlan& plan) {
  AddTaskHook("TaskProlog", settings.task_prolog, *plan.mutable_prologs());
  AddTaskHook("--task-prolog", plan.launch().task_prolog(), *plan.mutable_prologs());
  AddTaskHook("--task-epilog", plan.launch().task_epilog(), *plan.mutable_epilogs());
  AddTaskHook("TaskEpilog", settings.task_epilog, *plan.mutable_epilogs());
}

}  // namespace

Result<StepPlan> MakeStepPlan(const v1::Step& step, LaunchTasks launch, const Site& site,
                              const StepOrigin& origin) {
  const auto share = std::ranges::find(step.shares(), site.node.name, &v1::NodeShare::node);
  if (share == step.shares().end() || share->ranks().empty())
    return Invalid("the step has no task on this node");
  const auto is_blank = [](const auto& program) { return program.arguments().empty(); };
  if ((launch.programs_size() != 1 && launch.programs_size() != share->ranks_size()) ||
      std::ranges::any_of(launch.programs(), is_blank)) {
    return Invalid("each task needs a program");
  }
  // Each task gets a copy.
  for (const Asked* stream : {&launch.input(), &launch.output(), &launch.error()}) {
    if (stream->pattern().size() >= PATH_MAX) return Refusal(Error::kPathTooLong);
  }

  StepPlan plan;
  plan.set_part(launch.first_part() + (share - step.shares().begin()));
  if (!launch.mpi_world().empty()) {
    MpiWorld world;
    if (!world.ParseFromString(launch.mpi_world())) return Invalid("the list of MPI ranks");
    plan.set_mpi_server(origin.mpi_server);
    plan.set_pmi_sockets(world.kind() == MpiWorld::PMI2);
  }
  const std::optional<int> nice = NiceFor(site.settings, launch.nice());
  nice ? launch.set_nice(*nice) : launch.clear_nice();
  Environment environment(launch.environment());
  *plan.mutable_launch() = std::move(launch);

  *plan.mutable_given() = AllotmentOf(*share, site.node);
  AddTasks(*share, site, environment, plan);
  AddHooks(site.settings, plan);
  if (BindsTasks(site.settings)) RETURN_IF_REFUSED(AddCpus(step, *share, site, environment, plan));
  RETURN_IF_REFUSED(AddGpus(*share, site, environment, plan));
  environment.Put("SLURM_LAUNCH_NODE_IPADDR=" + origin.srun_address);
  environment.Put("SLURM_SRUN_COMM_HOST=" + origin.srun_address);
  plan.mutable_launch()->mutable_environment()->Assign(environment.entries().begin(),
                                                       environment.entries().end());
  return plan;
}

}  // namespace sluice::node
