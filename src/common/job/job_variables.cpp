#include "common/job/job_variables.h"

#include <algorithm>

#include "common/base/strings.h"

namespace sluice {
namespace {

// Inherited from a parent job, variables that begin so would misdescribe this one or break its
// steps.
constexpr std::string_view kParentPrefixes[] = {
    "SLURM_ARRAY_",        "SLURM_CPU_BIND",     "SLURM_CPUS_",
    "SLURM_DIST",          "SLURM_GPUS_ON_NODE", "SLURM_GPUS_PER_SOCKET",
    "SLURM_GPUS_PER_TASK", "SLURM_GPUS=",        "SLURM_HET_",
    "SLURM_JOB_",          "SLURM_LAUNCH_NODE_", "SLURM_MEM_BIND",
    "SLURM_MEM_PER_",      "SLURM_NPROCS",       "SLURM_NTASKS",
    "SLURM_OVERCOMMIT",    "SLURM_PTY_",         "SLURM_RESTART_COUNT",
    "SLURM_SRUN_",         "SLURM_STEP",         "SLURM_THREADS_PER_CORE",
    "SLURM_TRES_",         "SLURM_UMASK",        "PMI_",
    "PMIX_RANK",           "PMIX_NAMESPACE",     "PMIX_SERVER_"};

struct Launcher {
  std::string_view arguments;
  // These choose how it starts its daemons. The argument would mean nothing to ssh.
  std::string_view choosers;
};

constexpr Launcher kLaunchers[] = {
    {"OMPI_MCA_plm_slurm_args", ""},
    {"PRTE_MCA_plm_slurm_args", ""},
    {"HYDRA_LAUNCHER_EXTRA_ARGS", "HYDRA_LAUNCHER,HYDRA_BOOTSTRAP"},
    {"I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP"},
};

template <typename Count>
std::string PerNode(const v1::Job& job, Count count) {
  std::vector<uint32_t> counts;
  for (const v1::NodeShare& share : job.status().shares()) counts.push_back(count(share));
  return CountsPerNode(counts);
}

// The GPUs in "gres/gpu:a100:2,gres/scratch:1" as the user wrote them: "a100:2".
std::string GpuRequest(std::string_view tres) {
  constexpr std::string_view kGpu = "gres/gpu";
  std::vector<std::string> items;
  for (const std::string_view item : SplitList(tres)) {
    if (item.substr(0, item.find_first_of(":=")) != kGpu) continue;
    items.emplace_back(item == kGpu ? "1" : item.substr(kGpu.size() + 1));
    std::ranges::replace(items.back(), '=', ':');
  }
  return Join(items);
}

void AddTasks(const v1::Job& job, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const bool counted = CountsTasks(spec);
  out.SetIf(counted, "SLURM_NPROCS", job.status().tasks());
  out.SetIf(counted, "SLURM_NTASKS", job.status().tasks());
  // A job that does not count its tasks has room for as many as fit its CPUs.
  out.Set("SLURM_TASKS_PER_NODE", PerNode(job, [&](const v1::NodeShare& share) {
            return counted ? share.tasks()
                           : std::max(share.cpus() / std::max(spec.cpus_per_task(), 1U), 1U);
          }));
  out.SetIf(spec.has_cpus_per_task(), "SLURM_CPUS_PER_TASK", spec.cpus_per_task());
  out.SetIf(spec.has_tasks_per_core(), "SLURM_NTASKS_PER_CORE", spec.tasks_per_core());
  out.SetIf(spec.has_tasks_per_gpu(), "SLURM_NTASKS_PER_GPU", spec.tasks_per_gpu());
  out.SetIf(spec.has_tasks_per_node(), "SLURM_NTASKS_PER_NODE", spec.tasks_per_node());
  out.SetIf(spec.has_tasks_per_socket(), "SLURM_NTASKS_PER_SOCKET", spec.tasks_per_socket());
  out.SetIf(spec.has_threads_per_core(), "SLURM_THREADS_PER_CORE", spec.threads_per_core());
  out.SetIf(spec.overcommit(), "SLURM_OVERCOMMIT", 1);
  AddDistribution(spec.distribution(), out);

  std::vector<std::string> per_task;
  if (spec.has_cpus_per_task()) per_task.push_back(fmt::format("cpu={}", spec.cpus_per_task()));
  if (!spec.tres_per_task().empty()) per_task.push_back(spec.tres_per_task());
  out.SetText("SLURM_TRES_PER_TASK", Join(per_task));
}

}  // namespace

void Variables::Inherit(std::string_view block, bool for_new_job) {
  const std::vector<std::string_view> entries = Split(block, '\0');
  const bool from_other_job =
      for_new_job && std::ranges::any_of(entries, [](std::string_view entry) {
        return entry.starts_with("SLURM_JOB_ID=");
      });
  for (const std::string_view entry : entries) {
    const auto begins = [entry](std::string_view prefix) { return entry.starts_with(prefix); };
    const auto [name, value] = SplitOnce(entry, '=');
    const bool describes_job =
        from_other_job && (std::ranges::any_of(kParentPrefixes, begins) ||
                           name.find("_HET_GROUP_") != std::string_view::npos);
    if (value && !describes_job) values_.try_emplace(std::string(name), *value);
  }
}

std::string_view Variables::Get(std::string_view name) const {
  const auto found = values_.find(name);
  if (found == values_.end()) return "";
  const std::optional<std::string>& value = found->second;
  return value ? std::string_view(*value) : "";
}

std::vector<std::string> Variables::Entries() const {
  std::vector<std::string> entries;
  for (const auto& [name, value] : values_) {
    if (value) entries.push_back(name + '=' + *value);
  }
  return entries;
}

std::string CountsPerNode(std::span<const uint32_t> counts) {
  std::vector<std::string> runs;
  for (size_t first = 0, end = 0; first < counts.size(); first = end) {
    while (end < counts.size() && counts[end] == counts[first]) ++end;
    runs.push_back(end - first == 1 ? fmt::to_string(counts[first])
                                    : fmt::format("{}(x{})", counts[first], end - first));
  }
  return Join(runs);
}

bool CountsTasks(const v1::JobSpec& spec) {
  return spec.has_tasks() || spec.has_tasks_per_node() || spec.has_tasks_per_gpu();
}

void AddJobIdentity(const v1::Job& job, const Settings& settings, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const v1::JobStatus& status = job.status();
  out.Set("SLURM_CLUSTER_NAME", settings.cluster_name);
  out.Set("SLURM_CONF", settings.path);
  out.Set("SLURM_JOBID", job.id());
  out.Set("SLURM_JOB_ID", job.id());
  out.SetText("SLURM_JOB_ACCOUNT", spec.account());
  out.Set("SLURM_JOB_CPUS_PER_NODE", PerNode(job, [](const auto& share) { return share.cpus(); }));
  out.Set("SLURM_JOB_NAME", spec.name());
  out.Set("SLURM_JOB_NODELIST", status.nodes());
  out.Set("SLURM_JOB_NUM_NODES", status.shares_size());
  out.Set("SLURM_JOB_PARTITION", status.partition());
  out.Set("SLURM_JOB_QOS", spec.qos().empty() ? "normal" : spec.qos());
  out.SetText("SLURM_JOB_RESERVATION", status.reservation());
  out.Set("SLURM_NODELIST", status.nodes());
  if (!status.has_array()) return;
  out.Set("SLURM_ARRAY_JOB_ID", status.array().job_id());
  out.Set("SLURM_ARRAY_TASK_COUNT", status.array().count());
  out.Set("SLURM_ARRAY_TASK_ID", status.array().task_id());
  out.Set("SLURM_ARRAY_TASK_MAX", status.array().max());
  out.Set("SLURM_ARRAY_TASK_MIN", status.array().min());
  out.Set("SLURM_ARRAY_TASK_STEP", std::max(status.array().step(), 1U));
}

void AddJobRequest(const v1::Job& job, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const v1::JobStatus& status = job.status();
  AddTasks(job, out);
  out.Set("SLURM_NNODES", status.shares_size());
  out.SetIf(status.memory_per_cpu() > 0, "SLURM_MEM_PER_CPU", status.memory_per_cpu());
  out.SetIf(status.memory_per_node() > 0, "SLURM_MEM_PER_NODE", status.memory_per_node());
  out.SetIf(spec.has_memory_per_gpu(), "SLURM_MEM_PER_GPU", spec.memory_per_gpu());
  out.SetIf(spec.has_cpus_per_gpu(), "SLURM_CPUS_PER_GPU", spec.cpus_per_gpu());
  // SLURM_GPUS_PER_NODE comes from the command, since the request does not tell it from --gres.
  out.SetText("SLURM_GPUS", GpuRequest(spec.tres_per_job()));
  out.SetText("SLURM_GPUS_PER_SOCKET", GpuRequest(spec.tres_per_socket()));
  out.SetText("SLURM_GPUS_PER_TASK", GpuRequest(spec.tres_per_task()));
  out.SetText("SLURM_SUBMIT_DIR", spec.submit_dir());
  out.SetText("SLURM_SUBMIT_HOST", spec.submit_host());
}

void AddDistribution(std::string_view distribution, Variables& out) {
  const auto [method, rest] = SplitOnce(distribution, '=');
  out.SetText("SLURM_DISTRIBUTION", method);
  const std::string_view size = rest.value_or("");
  out.SetText("SLURM_DIST_PLANESIZE", size.substr(0, size.find_first_of(":,")));
}

void AddJobComponent(const v1::Job& job, const Settings& settings, Variables& out) {
  Variables own;
  AddJobIdentity(job, settings, own);
  AddJobRequest(job, own);
  for (const char* name : {"SLURM_CLUSTER_NAME", "SLURM_CONF", "SLURM_JOBID", "SLURM_SUBMIT_DIR",
                           "SLURM_SUBMIT_HOST"}) {
    own.Unset(name);
  }
  const v1::HetStatus& het = job.status().het();
  for (const std::string& entry : own.Entries()) {
    const auto [name, value] = SplitOnce(entry, '=');
    out.Set(fmt::format("{}_HET_GROUP_{}", name, het.offset()), value.value_or(""));
  }
  out.Set("SLURM_HET_SIZE", het.size());
}

void AddLauncherArguments(Variables& out) {
  constexpr std::string_view kArgument = "--external-launcher";
  for (const auto& [name, choosers] : kLaunchers) {
    const bool uses_srun = std::ranges::all_of(SplitList(choosers), [&](std::string_view chooser) {
      return out.Get(chooser).empty() || out.Get(chooser) == "slurm";
    });
    const std::string_view given = out.Get(name);
    if (!uses_srun || given.find(kArgument) != std::string_view::npos) continue;
    out.Set(name, fmt::format("{}{}{}", given, given.empty() ? "" : " ", kArgument));
  }
}

}  // namespace sluice
