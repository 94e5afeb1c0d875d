#include "cli/steps/step_plan.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "cli/format/text.h"
#include "cli/options/inheritance.h"
#include "cli/options/job_values.h"
#include "cli/steps/allocation.h"
#include "cli/steps/child.h"
#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/job/job_variables.h"
#include "common/notation/index_set.h"

namespace sluice::cli {
namespace {

using Spec = v1::JobSpec;

constexpr Syntax kSyntax{.synopsis = "[OPTION...] COMMAND [ARGUMENT...] [: OPTION... COMMAND...]",
                         .help_letter = 'h',
                         .usage_status = 255,
                         .stops_at_operand = true};

// The options whose variables a job sets to describe itself.
constexpr std::string_view kDescribingOptions =
    "cpus-per-gpu,cpus-per-task,distribution,gpus-per-node,gpus-per-task,mem,mem-per-cpu,"
    "mem-per-gpu,nodes,ntasks,ntasks-per-core,ntasks-per-node,ntasks-per-socket,overcommit,"
    "threads-per-core,tres-per-task";

// The options whose variables do not count, since they are about the job as a whole or would
// contradict what the command line has `given`.
std::string Uninherited(const JobOptions& given, const StepPlan& plan) {
  const Spec& spec = given.spec;
  const bool in_job = !plan.jobs.empty();
  const bool in_other_job = in_job && !plan.inside_job && !Variable("SLURM_JOB_ID").empty();
  const bool names_ranks = IsArbitrary(spec) || !Variable("SLURM_HOSTFILE").empty();
  const bool has_gpus = !given.gres.empty() || !given.gpus_per_node.empty() ||
                        !given.gpus_per_task.empty() || spec.has_tres_per_job() ||
                        spec.has_tres_per_socket();
  const bool fills_nodes = spec.has_min_nodes() && !Variable("SLURM_NTASKS_PER_NODE").empty();
  const std::pair<bool, std::string_view> rules[] = {
      {in_job, "job-name,gpus,ntasks-per-gpu"},
      {in_other_job || plan.jobs.size() > 1, kDescribingOptions},
      {given.external_launcher || given.interactive, kDescribingOptions},
      {spec.has_excluded_nodes() || given.relative, "nodes"},
      {spec.has_tasks_per_node() || spec.has_tasks_per_gpu() || fills_nodes, "ntasks"},
      {names_ranks, "nodes,ntasks,ntasks-per-node"},
      {spec.has_tasks(), "ntasks-per-node"},
      {spec.has_cpus_per_gpu(), "cpus-per-task"},
      {spec.has_cpus_per_task(), "cpus-per-gpu"},
      {!given.tres_per_task.empty(), "cpus-per-task,gpus-per-task"},
      {has_gpus, "gres,gpus,gpus-per-node,gpus-per-task"},
      // A job sets it beside the variables of -c and --gpus-per-task.
      {plan.inside_job, "tres-per-task"},
      {spec.memory_case() != Spec::MEMORY_NOT_SET, "mem,mem-per-cpu,mem-per-gpu"},
      // What a node says of a task's binding is not meant for a step that the task starts.
      {!Variable("SLURM_CPU_BIND_VERBOSE").empty(), "cpu-bind"},
  };
  std::vector<std::string_view> names;
  for (const auto& [applies, list] : rules) {
    if (applies) names.push_back(list);
  }
  return Join(names);
}

// What the variables would say, if each component had its own.
void TakeDefaultsFrom(const v1::Job& job, const JobOptions& given, Spec& spec) {
  const Spec& asked = job.spec();
  const bool places = given.spec.has_min_nodes() || given.spec.has_required_nodes();
  if (asked.has_cpus_per_task() && !given.spec.has_cpus_per_gpu()) {
    spec.set_cpus_per_task(asked.cpus_per_task());
  }
  if (CountsTasks(given.spec)) return;
  if (asked.has_tasks_per_node()) spec.set_tasks_per_node(asked.tasks_per_node());
  if (CountsTasks(asked) && !places) spec.set_tasks(job.status().tasks());
}

Verdict ChooseMpi(const Settings& settings, StepPlan& plan) {
  const std::string given = plan.overall.mpi.value_or(settings.mpi_default);
  const std::string_view type = std::string_view(given).substr(given.starts_with("mpi/") ? 4 : 0);
  if (type == "list") {
    Print("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\n");
    return Verdict::Exit(0);
  }
  if (type == "pmi2") {
    plan.mpi = node::MpiWorld::PMI2;
  } else if (type == "pmix" || (type.starts_with("pmix_v") && ParseNumber<int>(type.substr(6)))) {
    plan.mpi = node::MpiWorld::PMIX;
  } else if (!type.empty() && type != "none") {
    return Verdict::Error("Invalid MPI type '{}', --mpi=list for acceptable types", given);
  }
  return {};
}

Verdict ReadPrograms(StepComponent& component) {
  const CommandLine& command = component.command;
  Spec& spec = component.options.spec;
  const auto text = ReadFile(command.front());
  if (!text.ok()) {
    return Verdict::Error("Could not open multi_prog config file {}", command.front());
  }
  std::optional<uint32_t> tasks;
  if (spec.has_tasks_per_node()) tasks = spec.tasks_per_node() * std::max(spec.min_nodes(), 1U);
  if (spec.has_tasks()) tasks = spec.tasks();
  RETURN_IF_REFUSED(ParseMultiProg(*text, command.front(), tasks, component.commands));
  spec.set_tasks(static_cast<uint32_t>(component.commands.size()));
  for (CommandLine& own : component.commands)
    own.insert(own.end(), command.begin() + 1, command.end());
  return {};
}

Verdict Settle(const ComponentWords& words, const Settings& settings, const StepPlan& plan,
               StepComponent& component) {
  JobOptions& options = component.options;
  Spec& spec = options.spec;
  JobOptions given;
  std::vector<std::string> none;
  RETURN_IF_REFUSED(JobTable(kSyntax, SrunOptionRows()).ApplyWords(words.options, given, none));
  if (given.relative && (given.spec.has_required_nodes() || given.spec.has_excluded_nodes())) {
    return Verdict::Error("-r,--relative not allowed with -w,--nodelist or -x,--exclude.");
  }
  if (plan.jobs.size() > 1) TakeDefaultsFrom(component.job, given, spec);
  const JobTable table(kSyntax, SrunOptionRows(Uninherited(given, plan)));
  RETURN_IF_REFUSED(ApplyEnvironmentAndWords(table, words.options, options));
  if (component.command.empty()) return Verdict::Fatal("No command given to execute.");
  if (options.multi_prog) RETURN_IF_REFUSED(ReadPrograms(component));
  if (IsArbitrary(spec) && !spec.has_required_nodes() && IsArbitrary(component.job.spec())) {
    spec.set_required_nodes(component.job.spec().required_nodes());
  }
  RETURN_IF_REFUSED(FinishJobOptions(options));
  RETURN_IF_REFUSED(DescribeSubmitter(options, settings));
  RETURN_IF_REFUSED(ExportEnvironment(options, environ, component.environment));
  spec.clear_login_environment();
  spec.set_submit_line(plan.submit_line);
  spec.set_kind(Spec::KIND_FOR_STEP);
  const std::string& program = component.command.front();
  if ((options.test_exec || settings.launch_parameters.Has("test_exec")) && !options.multi_prog &&
      !FindProgram(program, spec.work_dir())) {
    return Verdict::Fatal("Can not execute {}", program);
  }
  return {};
}

// The job's components that each component of the command line is for.
Verdict ChooseGroups(const ComponentWords& words, uint32_t position, const StepPlan& plan,
                     std::vector<uint32_t>& groups) {
  groups = {position};
  if (plan.jobs.empty()) return {};
  JobOptions given;
  std::vector<std::string> none;
  RETURN_IF_REFUSED(JobTable(kSyntax, SrunOptionRows()).ApplyWords(words.options, given, none));
  if (!given.het_group.empty()) {
    const auto set = IndexSet::Parse(given.het_group, UINT16_MAX);
    if (!set || set->empty()) return Invalid({"het-group"});
    groups = set->ToVector();
  }
  if (groups.back() < plan.jobs.size()) return {};
  if (plan.jobs.size() == 1 && given.het_group.empty()) {
    return Unsupported("A step with several components in a job that has one")
        .Hint("use --multi-prog, or a heterogeneous job");
  }
  return Verdict::Error("Requested het-group offset exceeds highest hetjob index ({} > {})",
                        groups.back(), plan.jobs.size() - 1);
}

// All that the job was given is for its one step.
void FitToOwnJob(const v1::Job& job, Spec& spec) {
  if (spec.has_tasks_per_gpu() || (spec.has_tres_per_task() && spec.has_tres_per_job())) {
    spec.set_tasks(job.status().tasks());
  }
  spec.set_min_nodes(job.status().shares_size());
  spec.set_max_nodes(job.status().shares_size());
  if (!IsArbitrary(spec)) spec.clear_required_nodes();
  spec.clear_excluded_nodes();
  spec.clear_memory();
  spec.clear_time_limit();
  spec.clear_tres_per_job();
  spec.clear_tres_per_node();
  spec.clear_tres_per_socket();
  spec.clear_tasks_per_gpu();
  spec.clear_cpus_per_gpu();
}

}  // namespace

Verdict ReadSrunWords(Words words, StepPlan& plan) {
  plan.submit_line = words.empty() ? "srun" : "srun " + Join(words, " ");
  const JobTable table(kSyntax, SrunOptionRows(kDescribingOptions));
  RETURN_IF_REFUSED(table.ApplyEnvironment(plan.overall));
  return SplitComponents(table, words, ":", true, plan.words, plan.overall);
}

Verdict PlanComponents(const Settings& settings, StepPlan& plan) {
  RETURN_IF_REFUSED(ChooseMpi(settings, plan));
  JobOptions carried;
  for (uint32_t position = 0; position < plan.words.size(); ++position) {
    // A component without a command has the next one's.
    const auto with_command =
        std::find_if(plan.words.begin() + position, plan.words.end() - 1,
                     [](const ComponentWords& words) { return !words.operands.empty(); });
    std::vector<uint32_t> groups;
    RETURN_IF_REFUSED(ChooseGroups(plan.words[position], position, plan, groups));
    for (const uint32_t group : groups) {
      StepComponent component{.options = carried, .command = with_command->operands};
      if (!plan.jobs.empty()) component.job = plan.jobs[group];
      RETURN_IF_REFUSED(Settle(plan.words[position], settings, plan, component));
      plan.components.push_back(std::move(component));
    }
    carried = NextComponent(plan.components.back().options);
  }
  for (StepComponent& component : plan.components) {
    // The variable names the job, unless the step was given a name of its own.
    Spec& spec = component.options.spec;
    if (spec.has_name()) component.options.variables["SLURM_JOB_NAME"] = spec.name();
    if (!spec.has_name()) spec.set_name(std::filesystem::path(component.command[0]).filename());
  }
  return {};
}

Verdict RequestFor(const StepPlan& plan, v1::CreateStepRequest& request) {
  for (const StepComponent& component : plan.components) {
    const JobOptions& options = component.options;
    auto& wanted = *request.add_components();
    Spec& spec = *wanted.mutable_spec() = options.spec;
    const auto nodes = static_cast<uint32_t>(component.job.status().shares_size());
    if (plan.owns_job) {
      FitToOwnJob(component.job, spec);
    } else if (spec.min_nodes() > nodes) {
      return Verdict::Error("Only allocated {} nodes asked for {}", nodes, spec.min_nodes());
    } else if (EqualsIgnoringCase(options.gres, "none")) {
      spec.set_tres_per_node("none");
    }
    spec.clear_limits();
    wanted.set_job_id(component.job.id());
    wanted.set_exact(options.exact || spec.has_cpus_per_task() || spec.has_cpus_per_gpu() ||
                     spec.sharing() == Spec::SHARING_EXCLUSIVE);
    wanted.set_overlap(options.overlap);
    wanted.set_external_launcher(options.external_launcher);
    wanted.set_interactive(options.interactive);
    if (options.relative && !plan.owns_job) wanted.set_relative(*options.relative);
  }
  request.set_immediate(plan.overall.immediate == Duration{0});
  request.set_srun_pid(getpid());
  request.set_request_id(NewRequestId());
  return {};
}

}  // namespace sluice::cli
