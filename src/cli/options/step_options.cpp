// The options of srun and salloc, as far as they differ from sbatch's.
#include <algorithm>
#include <utility>

#include "cli/options/job_options.h"
#include "cli/options/job_values.h"
#include "common/base/strings.h"
#include "common/job/binding.h"
#include "common/notation/signal.h"

namespace sluice::cli {
namespace {

using Job = JobOptions;
using Spec = v1::JobSpec;
// An option's first name, and the variables that stand for it.
using VariablesOf = std::pair<std::string_view, std::string_view>;

template <auto kMember>
Verdict Seconds(Job& job, const Given& given) {
  const auto seconds = given.value.empty() ? 0U : ParseQuantity(given.value);
  if (!seconds) return NotANumber(given);
  job.*kMember = Duration{*seconds};
  return {};
}

Verdict Relative(Job& job, const Given& given) {
  job.relative = ParseQuantity(given.value);
  return job.relative ? Verdict() : NotANumber(given);
}

Verdict KillOnBadExit(Job& job, const Given& given) {
  const auto number = given.value.empty() ? 1U : ParseQuantity(given.value);
  if (!number) return NotANumber(given);
  job.kill_on_bad_exit = *number != 0;
  return {};
}

Verdict KillCommand(Job& job, const Given& given) {
  job.kill_command = given.value.empty() ? 0 : ParseSignal(given.value);
  if (job.kill_command) return {};
  return Verdict::Error("Invalid signal name {}", given.value).WithStatus(kBadValueStatus);
}

Verdict CpuBind(Job& job, const Given& given) {
  constexpr std::string_view kForms =
      "[quiet|verbose,]TYPE, where TYPE is none, threads, cores, sockets, ldoms, rank, rank_ldom, "
      "map_cpu:LIST, mask_cpu:LIST, map_ldom:LIST or mask_ldom:LIST";
  if (given.value == "help") {
    PrintLine("CPU bind options:\n    --cpu-bind={}", kForms);
    return Verdict::Exit(0);
  }
  if (ParseCpuBinding(given.value)) return Store<&Job::cpu_bind>(job, given);
  return Verdict::Error("unrecognized --cpu-bind argument \"{}\"", given.value) +
         Verdict::Fatal("Failed to parse --cpu-bind= values.").Hint("write {}", kForms);
}

Verdict GpuBind(Job& job, const Given& given) {
  if (ParseGpuBinding(given.value)) return Store<&Job::gpu_bind>(job, given);
  return Verdict::Error("Invalid --gpu-bind argument: {}", given.value)
      .Hint("write none, closest, map_gpu:LIST, mask_gpu:LIST, per_task:N or single:N");
}

Verdict TresBind(Job& job, const Given& given) {
  for (const std::string_view item : SplitList(given.value, '+')) {
    const auto [name, binding] = SplitOnce(item, ':');
    if (!binding) return Invalid(given);
    if (name != "gres/gpu" && name != "gpu") return Unsupported(fmt::format("binding of {}", name));
    RETURN_IF_REFUSED(GpuBind(job, {given.name, std::string(*binding)}));
  }
  return {};
}

template <std::string* (Spec::*kField)()>
Verdict Stream(Job& job, const Given& given) {
  *(job.spec.*kField)() = given.value;
  return {};
}

Verdict Pty(Job& job, const Given& given) {
  if (!given.value.empty() && given.value != "0") return Unsupported("--pty with a descriptor");
  job.pty = true;
  return {};
}

Verdict SendLibraries(Job& job, const Given& given) {
  return ParseYesNo(given.value) == false ? Verdict() : Refuse(job, given);
}

constexpr std::string_view kOnlyForBatch =
    "array,batch,export-file,get-user-env,ignore-pbs,kill-on-invalid-dep,no-requeue,parsable,"
    "requeue,wait,wrap";
constexpr std::string_view kNotForSalloc = "error,export,input,open-mode,output,propagate";

// clang-format off
constexpr Option<Job> kSrunRows[] = {
  {"jobid", 0, "JOB", "SLURM_JOB_ID|SLURM_JOBID", "run in this job", Store<&Job::job_id>},
  {"het-group|pack-group", 0, "LIST", "", "run in these components of the job",
   Store<&Job::het_group>},
  {"relative", 'r', "N", "", "begin at this node of the job, counted from 0", Relative},
  {"exact", 0, "", "SLURM_EXACT", "take only the CPUs that the tasks need", Store<&Job::exact>},
  {"overlap", 0, "", "SLURM_OVERLAP", "share resources with other steps", Store<&Job::overlap>},
  {"external-launcher", 0, "", "SLURM_EXTERNAL_LAUNCHER", "use all that the job has, and hold none",
   Store<&Job::external_launcher>},
  {"immediate", 'I', "[SECONDS]", "SLURM_IMMEDIATE", "give up unless there is room by then",
   Seconds<&Job::immediate>},
  {"mpi", 0, "TYPE", "SLURM_MPI_TYPE", "none, pmi2 or pmix; `list` lists them", Store<&Job::mpi>},
  {"multi-prog", 0, "", "", "the command is a file with a program for each rank",
   Store<&Job::multi_prog>},
  {"bcast", 0, "[PATH]", "SLURM_BCAST", "copy the program to the nodes first", Store<&Job::bcast>},
  {"cpu-bind|cpu_bind", 0, "TYPE", "SLURM_CPU_BIND", "bind tasks to CPUs; `help` says how",
   CpuBind},
  {"gpu-bind", 0, "TYPE", "SLURM_GPU_BIND", "choose each task's GPUs", GpuBind},
  {"tres-bind", 0, "TYPE", "SLURM_TRES_BIND", "", TresBind},
  {"input", 'i', "MODE", "SLURM_STDINMODE", "all, none, a rank or a file",
   Stream<&Spec::mutable_stdin_path>},
  {"output", 'o', "MODE", "SLURM_STDOUTMODE", "all, none, a rank or a file, as in out-%t",
   Stream<&Spec::mutable_stdout_path>},
  {"error", 'e', "MODE", "SLURM_STDERRMODE", "the same; with the output by default",
   Stream<&Spec::mutable_stderr_path>},
  {"label", 'l', "", "SLURM_LABELIO", "put the rank before each line", Store<&Job::label>},
  {"unbuffered", 'u', "", "SLURM_UNBUFFEREDIO", "do not wait for whole lines",
   Store<&Job::unbuffered>},
  {"pty", 0, "[0]", "", "give task 0 a terminal", Pty},
  {"kill-on-bad-exit", 'K', "[0|1]", "SLURM_KILL_BAD_EXIT", "end the step when a task fails",
   KillOnBadExit},
  {"wait", 'W', "SECONDS", "SLURM_WAIT", "end the step so long after the first task ends",
   Seconds<&Job::wait_after_first>},
  {"quit-on-interrupt", 0, "", "", "end the step at the first Ctrl-C",
   Store<&Job::quit_on_interrupt>},
  {"disable-status", 'X', "", "SLURM_DISABLE_STATUS", "pass Ctrl-C on to the tasks",
   Store<&Job::disable_status>},
  {"prolog", 0, "PROGRAM", "SLURM_PROLOG", "run this here before the step", Store<&Job::prolog>},
  {"epilog", 0, "PROGRAM", "SLURM_EPILOG", "run this here after it", Store<&Job::epilog>},
  {"task-prolog", 0, "PROGRAM", "SLURM_TASK_PROLOG", "run this before each task",
   Store<&Job::task_prolog>},
  {"task-epilog", 0, "PROGRAM", "SLURM_TASK_EPILOG", "run this after each task",
   Store<&Job::task_epilog>},
  {"preserve-env|preserve-slurm-env", 'E', "", "", "keep the job's counts of nodes and tasks",
   Store<&Job::preserve_env>},
  {"interactive", 0, "", "", "", Store<&Job::interactive>},
  {"", 0, "", "SLURM_TEST_EXEC", "", Store<&Job::test_exec>},
  {"bcast-exclude", 0, "PATHS", "", "", Ignore},
  {"compress", 0, "[TYPE]", "", "", Ignore},
  {"mem-bind|mem_bind", 0, "TYPE", "", "", Ignore},
  {"msg-timeout", 0, "SECONDS", "", "", Ignore},
  {"slurmd-debug", 0, "LEVEL", "", "", Ignore},
  {"threads", 'T', "N", "", "", Ignore},
  {"whole", 0, "", "", "", Assign<&Job::exact, false>},
  {"send-libs", 0, "[yes|no]", "SLURM_SEND_LIBS", "", SendLibraries},
  {"accel-bind", 0, "TYPE", "", "", Refuse},
  {"async", 0, "", "", "", Refuse},
  {"no-allocate", 'Z', "", "", "", Refuse},
  {"wait-for-children", 0, "", "", "", Refuse},
};

constexpr VariablesOf kSrunVariables[] = {
  {"account", "SLURM_ACCOUNT"}, {"bb", "SLURM_BURST_BUFFER"},
  {"chdir", "SLURM_REMOTE_CWD|SLURM_WORKING_DIR"}, {"clusters", "SLURM_CLUSTERS"},
  {"constraint", "SLURM_CONSTRAINT"}, {"container", "SRUN_CONTAINER"},
  {"core-spec", "SLURM_CORE_SPEC"}, {"cpu-freq", "SLURM_CPU_FREQ_REQ"},
  {"cpus-per-gpu", "SLURM_CPUS_PER_GPU"},
  {"cpus-per-task", "SRUN_CPUS_PER_TASK|SLURM_CPUS_PER_TASK"}, {"dependency", "SLURM_DEPENDENCY"},
  {"distribution", "SLURM_DISTRIBUTION"}, {"exclusive", "SLURM_EXCLUSIVE"},
  {"export", "SRUN_EXPORT_ENV|SLURM_EXPORT_ENV"}, {"gpu-freq", "SLURM_GPU_FREQ"},
  {"gpus", "SLURM_GPUS"}, {"gpus-per-node", "SLURM_GPUS_PER_NODE"},
  {"gpus-per-task", "SLURM_GPUS_PER_TASK"}, {"gres", "SLURM_STEP_GRES|SLURM_GRES"},
  {"gres-flags", "SLURM_GRES_FLAGS"}, {"hint", "SLURM_HINT"}, {"job-name", "SLURM_JOB_NAME"},
  {"mem", "SLURM_MEM_PER_NODE"}, {"mem-per-cpu", "SLURM_MEM_PER_CPU"},
  {"mem-per-gpu", "SLURM_MEM_PER_GPU"}, {"network", "SLURM_NETWORK"}, {"no-kill", "SLURM_NO_KILL"},
  {"nodes", "SLURM_JOB_NUM_NODES|SLURM_NNODES"}, {"ntasks", "SLURM_NTASKS|SLURM_NPROCS"},
  {"ntasks-per-core", "SLURM_NTASKS_PER_CORE"}, {"ntasks-per-gpu", "SLURM_NTASKS_PER_GPU"},
  {"ntasks-per-node", "SLURM_NTASKS_PER_NODE"}, {"ntasks-per-socket", "SLURM_NTASKS_PER_SOCKET"},
  {"open-mode", "SLURM_OPEN_MODE"}, {"overcommit", "SLURM_OVERCOMMIT"},
  {"partition", "SLURM_PARTITION"}, {"power", "SLURM_POWER"}, {"profile", "SLURM_PROFILE"},
  {"qos", "SLURM_QOS"}, {"reservation", "SLURM_RESERVATION"}, {"resv-ports", "SLURM_RESV_PORTS"},
  {"signal", "SLURM_SIGNAL"}, {"spread-job", "SLURM_SPREAD_JOB"}, {"switches", "SLURM_REQ_SWITCH"},
  {"", "SLURM_WAIT4SWITCH"}, {"thread-spec", "SLURM_THREAD_SPEC"},
  {"threads-per-core", "SLURM_THREADS_PER_CORE"}, {"time", "SLURM_TIMELIMIT"},
  {"tres-per-task", "SLURM_TRES_PER_TASK"}, {"use-min-nodes", "SLURM_USE_MIN_NODES"},
  {"wckey", "SLURM_WCKEY"},
};

constexpr Option<Job> kSallocRows[] = {
  {"no-shell", 0, "", "", "leave the job in place, and run nothing", Store<&Job::no_shell>},
  {"immediate", 'I', "[SECONDS]", "SALLOC_IMMEDIATE", "give up unless there is room by then",
   Seconds<&Job::immediate>},
  {"kill-command", 'K', "[SIGNAL]", "SALLOC_KILL_CMD", "signal the command when the job ends",
   KillCommand},
  {"bell", 0, "", "SALLOC_BELL", "ring when the job starts", Assign<&Job::bell, true>},
  {"no-bell", 0, "", "SALLOC_NO_BELL", "not even after a long wait", Assign<&Job::bell, false>},
  {"get-user-env", 0, "[MODE]", "", "", Refuse},
};

constexpr VariablesOf kSallocVariables[] = {
  {"account", "SALLOC_ACCOUNT"}, {"bb", "SALLOC_BURST_BUFFER"},
  {"clusters", "SALLOC_CLUSTERS|SLURM_CLUSTERS"}, {"constraint", "SALLOC_CONSTRAINT"},
  {"container", "SALLOC_CONTAINER"}, {"core-spec", "SALLOC_CORE_SPEC"},
  {"cpus-per-gpu", "SALLOC_CPUS_PER_GPU"}, {"exclusive", "SALLOC_EXCLUSIVE"},
  {"gpu-bind", "SALLOC_GPU_BIND"}, {"gpu-freq", "SALLOC_GPU_FREQ"}, {"gpus", "SALLOC_GPUS"},
  {"gpus-per-node", "SALLOC_GPUS_PER_NODE"}, {"gpus-per-socket", "SALLOC_GPUS_PER_SOCKET"},
  {"gpus-per-task", "SALLOC_GPUS_PER_TASK"}, {"gres", "SALLOC_GRES"},
  {"gres-flags", "SALLOC_GRES_FLAGS"}, {"hint", "SALLOC_HINT|SLURM_HINT"},
  {"mem", "SALLOC_MEM_PER_NODE"}, {"mem-bind", "SALLOC_MEM_BIND"},
  {"mem-per-cpu", "SALLOC_MEM_PER_CPU"}, {"mem-per-gpu", "SALLOC_MEM_PER_GPU"},
  {"network", "SALLOC_NETWORK"}, {"no-kill", "SALLOC_NO_KILL"}, {"overcommit", "SALLOC_OVERCOMMIT"},
  {"partition", "SALLOC_PARTITION"}, {"power", "SALLOC_POWER"}, {"profile", "SALLOC_PROFILE"},
  {"qos", "SALLOC_QOS"}, {"reservation", "SALLOC_RESERVATION"}, {"signal", "SALLOC_SIGNAL"},
  {"spread-job", "SALLOC_SPREAD_JOB"}, {"switches", "SALLOC_REQ_SWITCH"},
  {"", "SALLOC_WAIT4SWITCH"}, {"thread-spec", "SALLOC_THREAD_SPEC"},
  {"threads-per-core", "SALLOC_THREADS_PER_CORE"}, {"time", "SALLOC_TIMELIMIT"},
  {"tres-bind", "SALLOC_TRES_BIND"}, {"tres-per-task", "SALLOC_TRES_PER_TASK"},
  {"use-min-nodes", "SALLOC_USE_MIN_NODES"}, {"verbose", "SALLOC_DEBUG"},
  {"wait-all-nodes", "SALLOC_WAIT_ALL_NODES"}, {"wckey", "SALLOC_WCKEY"},
};
// clang-format on

std::string_view NameOf(const Option<Job>& row) { return SplitOnce(row.names, '|').first; }

// `own`, and then those of sbatch's rows that it neither replaces nor lacks.
std::vector<Option<Job>> Derive(std::span<const Option<Job>> own, std::string_view lacking,
                                std::span<const VariablesOf> variables) {
  std::vector<Option<Job>> rows(own.begin(), own.end());
  std::vector<std::string_view> left_out = SplitList(kOnlyForBatch);
  std::ranges::copy(SplitList(lacking), std::back_inserter(left_out));
  std::ranges::transform(own, std::back_inserter(left_out), NameOf);
  for (Option<Job> row : JobOptionRows()) {
    const std::string_view name = NameOf(row);
    if (!name.empty() && std::ranges::count(left_out, name) != 0) continue;
    const auto found = std::ranges::find(variables, name, &VariablesOf::first);
    row.variables = found == variables.end() ? "" : found->second;
    rows.push_back(row);
  }
  return rows;
}

}  // namespace

std::vector<Option<Job>> SallocOptionRows() {
  return Derive(kSallocRows, kNotForSalloc, kSallocVariables);
}

std::vector<Option<Job>> SrunOptionRows(std::string_view uninherited) {
  std::vector<Option<Job>> rows = Derive(kSrunRows, "", kSrunVariables);
  const std::vector<std::string_view> names = SplitList(uninherited);
  for (Option<Job>& row : rows) {
    if (std::ranges::count(names, NameOf(row)) != 0) row.variables = "";
  }
  return rows;
}

}  // namespace sluice::cli
