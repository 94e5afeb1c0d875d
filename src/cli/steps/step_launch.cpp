#include "cli/steps/step_launch.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <optional>

#include "cli/format/text.h"
#include "cli/options/selection.h"
#include "cli/steps/broadcast.h"
#include "cli/steps/child.h"
#include "cli/steps/terminal.h"
#include "common/base/strings.h"
#include "common/job/file_pattern.h"
#include "common/job/job_variables.h"

namespace sluice::cli {
namespace {

using Spec = v1::JobSpec;
using Stream = node::LaunchTasks::Stream;

void AddJob(const StepPlan& plan, const StepComponent& component, const Settings& settings,
            Variables& out) {
  AddJobIdentity(component.job, settings, out);
  out.Set("SLURM_SUBMIT_DIR", component.job.spec().submit_dir());
  out.Set("SLURM_SUBMIT_HOST", component.job.spec().submit_host());
  if (plan.jobs.size() == 1) return;
  for (const v1::Job& job : plan.jobs) AddJobComponent(job, settings, out);
  out.Set("SLURM_JOBID", plan.jobs.front().id());
  out.Set("SLURM_JOB_ID", plan.jobs.front().id());
}

// What the step asked for is described as a job's request is, and counts for more than the job's.
void AddRequest(const StepComponent& component, Variables& out) {
  v1::Job asked;
  const Spec& spec = *asked.mutable_spec() = component.options.spec;
  asked.mutable_spec()->clear_submit_dir();
  asked.mutable_spec()->clear_submit_host();
  if (spec.memory_case() != Spec::MEMORY_NOT_SET) {
    for (const char* name : {"SLURM_MEM_PER_CPU", "SLURM_MEM_PER_GPU", "SLURM_MEM_PER_NODE"}) {
      out.Unset(name);
    }
  }
  if (spec.has_memory_per_cpu()) asked.mutable_status()->set_memory_per_cpu(spec.memory_per_cpu());
  if (spec.has_memory_per_node()) {
    asked.mutable_status()->set_memory_per_node(spec.memory_per_node());
  }
  AddJobRequest(asked, out);
  for (const auto& [name, value] : component.options.variables) out.Set(name, value);
}

std::string MpiWorldOf(node::MpiWorld::Kind kind, const StepLayout& layout) {
  node::MpiWorld world;
  world.set_kind(kind);
  world.set_name(layout.Name());
  for (const StepLayout::Part& part : layout.parts) {
    node::MpiWorld::Part& entry = *world.add_parts();
    entry.set_node(part.node);
    entry.mutable_ranks()->Add(part.ranks.begin(), part.ranks.end());
    entry.set_component(part.component);
  }
  return world.SerializeAsString();
}

std::string HookPath(const std::string& given, const std::string& work_dir) {
  if (given.empty() || EqualsIgnoringCase(given, "none")) return "";
  return FindProgram(given, work_dir).value_or(std::filesystem::path(work_dir) / given);
}

}  // namespace

std::vector<std::string> StepEnvironment(const StepPlan& plan, size_t component,
                                         const StepLayout& layout, const Settings& settings) {
  const StepComponent& own = plan.components[component];
  const Spec& spec = own.options.spec;
  Variables out;
  AddJob(plan, own, settings, out);
  std::vector<uint32_t> counts;
  for (const auto& part : layout.parts) counts.push_back(static_cast<uint32_t>(part.ranks.size()));
  const std::string tasks_per_node = CountsPerNode(counts);
  if (!plan.inside_job && plan.overall.preserve_env) AddJobRequest(own.job, out);
  if (!plan.overall.preserve_env) {
    AddRequest(own, out);
    AddDistribution(layout.components[component].step.distribution(), out);
    out.Set("SLURM_NNODES", layout.parts.size());
    out.Set("SLURM_NPROCS", layout.tasks);
    out.Set("SLURM_NTASKS", layout.tasks);
    out.Set("SLURM_TASKS_PER_NODE", tasks_per_node);
  }
  if (layout.components.size() > 1) {
    out.Set("SLURM_JOB_NODELIST", layout.Hostlist());
    out.Set("SLURM_JOB_NUM_NODES", layout.parts.size());
    out.Set("SLURM_NODELIST", layout.Hostlist());
  }
  // A shell on a node stands for the allocation, and MPI programs in it must not see a step.
  if (!own.options.interactive) {
    out.Set("SLURM_STEPID", layout.step_id());
    out.Set("SLURM_STEP_ID", layout.step_id());
    out.Set("SLURM_STEP_NODELIST", layout.Hostlist());
    out.Set("SLURM_STEP_NUM_NODES", layout.parts.size());
    out.Set("SLURM_STEP_NUM_TASKS", layout.tasks);
    out.Set("SLURM_STEP_TASKS_PER_NODE", tasks_per_node);
  }
  out.Set("SLURM_PRIO_PROCESS", spec.process_priority());
  out.Set("SLURM_UMASK", fmt::format("{:04o}", spec.umask()));
  if (Variable("SLURM_GET_USER_ENV").empty()) out.Unset("SLURM_GET_USER_ENV");
  // It is about this srun, and would make the next one take nothing of the job.
  out.Unset("SLURM_EXTERNAL_LAUNCHER");
  out.Inherit(own.environment, !plan.inside_job);
  if (!plan.inside_job) AddLauncherArguments(out);
  return out.Entries();
}

Verdict StepLaunch::Prepare(Client& client) {
  const JobOptions& options = plan_.overall;
  session_ = {.label = options.label,
              .pty = options.pty && isatty(STDIN_FILENO) != 0,
              .quiet = options.quiet,
              .kill_on_bad_exit = options.kill_on_bad_exit.value_or(settings_.kill_on_bad_exit),
              .no_kill = options.spec.no_kill(),
              .wait_after_first = options.wait_after_first.value_or(settings_.wait_time),
              .kill_wait = settings_.kill_wait};
  if (options.disable_status) session_.interrupt = SessionOptions::Interrupt::kIsPassedOn;
  if (options.quit_on_interrupt) session_.interrupt = SessionOptions::Interrupt::kEndsStep;
  if (options.pty && !session_.pty)
    Say("error: Not using a pseudo-terminal, disregarding --pty option");
  RETURN_IF_REFUSED(RouteStreams());
  common_.set_total_tasks(layout_.tasks);
  if (plan_.mpi && !options.interactive) common_.set_mpi_world(MpiWorldOf(*plan_.mpi, layout_));

  for (size_t index = 0; index < plan_.components.size(); ++index) {
    AddComponent(index);
    const StepComponent& component = plan_.components[index];
    if (!component.options.bcast || component.options.multi_prog) continue;
    const std::string& program = component.command.front();
    const Broadcast broadcast{
        .source = FindProgram(program, component.options.spec.work_dir()).value_or(program),
        .destination = [&](const std::string& node) { return BroadcastPath(component, node); },
        .overwrite = true,
        .job = RefToOnly(component.job),
        .step = layout_.step_id()};
    const Interruptible slow_nodes;
    RETURN_IF_REFUSED(SendFile(broadcast, client));
  }
  return {};
}

Verdict StepLaunch::RouteStreams() {
  const JobOptions& options = plan_.overall;
  const Spec& spec = options.spec;
  if (session_.pty) {
    *common_.mutable_terminal() = TerminalSize();
    common_.set_unbuffered(true);
    session_.input_rank = 0;
    session_.label = false;
    return {};
  }
  const Spec::OpenMode mode =
      spec.has_open_mode() ? spec.open_mode() : plan_.jobs.front().spec().open_mode();
  common_.set_append(mode == Spec::OPEN_MODE_DEFAULT ? settings_.job_file_append
                                                     : mode == Spec::OPEN_MODE_APPEND);
  common_.set_label(options.label);
  common_.set_unbuffered(options.unbuffered);

  RETURN_IF_REFUSED(Route(spec.stdin_path(), *common_.mutable_input(), session_.input));
  if (common_.input().kind() != Stream::SRUN) session_.input = -1;
  if (common_.input().has_only_rank()) session_.input_rank = common_.input().only_rank();
  RETURN_IF_REFUSED(Route(spec.stdout_path(), *common_.mutable_output(), session_.output));
  if (!spec.stderr_path().empty() && spec.stderr_path() != spec.stdout_path()) {
    return Route(spec.stderr_path(), *common_.mutable_error(), session_.error);
  }
  *common_.mutable_error() = common_.output();
  if (common_.output().kind() == Stream::FILE) common_.mutable_error()->set_kind(Stream::AS_OUTPUT);
  if (session_.output != STDOUT_FILENO) session_.error = session_.output;
  return {};
}

Verdict StepLaunch::Route(const std::string& mode, Stream& stream, int& fd) {
  if (mode.empty() || mode == "-" || EqualsIgnoringCase(mode, "all")) return {};
  if (mode == "/dev/null" || EqualsIgnoringCase(mode, "none")) {
    stream.set_kind(Stream::NONE);
    return {};
  }
  if (const auto rank = ParseNumber<uint32_t>(mode); rank && *rank < layout_.tasks) {
    stream.set_only_rank(*rank);
    return {};
  }
  const StepComponent& first = plan_.components.front();
  const StepFile file =
      ExpandForStep(mode, first.job, layout_.step_id(), first.options.spec.work_dir());
  if (file.per_task) {
    stream.set_kind(Stream::FILE);
    stream.set_pattern(file.path);
    return {};
  }
  const int flags = fd == STDIN_FILENO
                        ? O_RDONLY
                        : O_WRONLY | O_CREAT | O_APPEND | (common_.append() ? 0 : O_TRUNC);
  std::error_code ignored;
  if (fd != STDIN_FILENO) {
    std::filesystem::create_directories(std::filesystem::path(file.path).parent_path(), ignored);
  }
  std::optional<Interruptible> named_pipe;
  if (std::filesystem::is_fifo(file.path, ignored)) named_pipe.emplace();
  const Fd& opened = files_.emplace_back(open(file.path.c_str(), flags | O_CLOEXEC, 0666));
  constexpr std::string_view kNames[] = {"stdin", "stdout", "stderr"};
  if (!opened.valid()) {
    return Verdict::Error("Could not open {} file: {}", kNames[fd], std::strerror(errno))
        .Hint("the file is {}", file.path);
  }
  fd = opened.get();
  return {};
}

void StepLaunch::AddComponent(size_t index) {
  const StepComponent& component = plan_.components[index];
  const JobOptions& options = component.options;
  const Spec& spec = options.spec;
  node::LaunchTasks& launch = components_.emplace_back(common_);
  for (std::string& entry : StepEnvironment(plan_, index, layout_, settings_)) {
    launch.add_environment(std::move(entry));
  }
  launch.set_work_dir(spec.work_dir());
  launch.set_umask(spec.umask());
  for (const Spec::ResourceLimit& limit : spec.limits()) {
    node::LaunchTasks::Limit& entry = *launch.add_limits();
    entry.set_resource(limit.resource());
    entry.set_value(limit.value());
  }
  if (settings_.propagate_prio_process != 0) launch.set_nice(spec.process_priority());
  launch.set_task_prolog(HookPath(options.task_prolog, spec.work_dir()));
  launch.set_task_epilog(HookPath(options.task_epilog, spec.work_dir()));
  launch.set_cpu_bind(options.cpu_bind);
  launch.set_gpu_bind(options.gpu_bind.empty() && spec.has_tasks_per_gpu()
                          ? fmt::format("single:{}", spec.tasks_per_gpu())
                          : options.gpu_bind);
  launch.set_cpus_per_task(spec.cpus_per_task());
  launch.set_threads_per_core(spec.threads_per_core());
  for (const std::string_view item : SplitList(spec.tres_per_task())) {
    if (item.substr(0, item.find_first_of(":=")) != "gres/gpu") continue;
    const auto count = ParseNumber<uint32_t>(item.substr(item.find_last_of(":=") + 1));
    launch.set_gpus_per_task(launch.gpus_per_task() + count.value_or(1));
  }
  launch.set_first_rank(layout_.components[index].first_rank);
  launch.set_first_part(layout_.components[index].first_part);
}

std::string StepLaunch::BroadcastPath(const StepComponent& component,
                                      const std::string& node) const {
  const std::string path = std::filesystem::path(component.options.spec.work_dir()) /
                           component.options.bcast.value_or("");
  return path.ends_with('/') ? fmt::format("{}slurm_bcast_{}_{}", path, layout_.Name(), node)
                             : path;
}

void StepLaunch::Describe(size_t part, node::LaunchTasks& launch) const {
  const StepLayout::Part& place = layout_.parts[part];
  const StepComponent& component = plan_.components[place.component];
  launch = components_[place.component];
  const bool has_path = std::ranges::any_of(
      launch.environment(), [](const std::string& entry) { return entry.starts_with("PATH="); });
  const auto add = [&](const CommandLine& command) {
    auto& arguments = *launch.add_programs()->mutable_arguments();
    arguments.Add(command.begin(), command.end());
    // Where --export keeps PATH from the tasks, ours still says which program was meant.
    if (has_path) return;
    arguments[0] = FindProgram(command[0], launch.work_dir()).value_or(command[0]);
  };
  if (component.options.multi_prog) {
    for (const uint32_t rank : place.ranks) add(component.commands.at(rank - launch.first_rank()));
    return;
  }
  add(component.command);
  if (component.options.bcast) {
    launch.mutable_programs(0)->set_arguments(0, BroadcastPath(component, place.node));
  }
}

}  // namespace sluice::cli
