#include "noded/launch/job_environment.h"

#include <algorithm>
#include <set>
#include <string_view>

#include "common/base/strings.h"
#include "common/job/file_pattern.h"

namespace sluice::node {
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

constexpr std::string_view kGpuVariables[] = {"CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL",
                                              "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"};

class Variables {
 public:
  template <typename T>
  void Set(std::string_view name, const T& value) {
    entries_.push_back(fmt::format("{}={}", name, value));
    names_.insert(name);
  }

  template <typename T>
  void SetIf(bool condition, std::string_view name, const T& value) {
    if (condition) Set(name, value);
  }

  void SetText(std::string_view name, std::string_view value) {
    SetIf(!value.empty(), name, value);
  }

  // Keeps a submitted variable of this name out.
  void Reserve(std::string_view name) { names_.insert(name); }

  void Inherit(std::string_view entry) {
    const auto [name, value] = SplitOnce(entry, '=');
    if (value && !names_.contains(name)) entries_.emplace_back(entry);
  }

  std::vector<std::string> Take() { return std::move(entries_); }

 private:
  std::vector<std::string> entries_;
  std::set<std::string_view> names_;
};

// "4(x2),1" for the nodes' counts 4, 4 and 1.
template <typename Count>
std::string PerNode(const v1::Job& job, Count count) {
  std::vector<std::string> runs;
  const auto& shares = job.status().shares();
  for (int first = 0, end = 0; first < shares.size(); first = end) {
    const uint32_t value = count(shares[first]);
    while (end < shares.size() && count(shares[end]) == value) ++end;
    runs.push_back(end - first == 1 ? fmt::to_string(value)
                                    : fmt::format("{}(x{})", value, end - first));
  }
  return Join(runs);
}

const v1::NodeShare& ShareOn(const v1::Job& job, const Site& site) {
  const auto& shares = job.status().shares();
  const auto share = std::ranges::find(shares, site.node.name, &v1::NodeShare::node);
  return share == shares.end() ? v1::NodeShare::default_instance() : *share;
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

// A driver knows a GPU by the number in the name of its device file.
uint32_t GpuNumber(const NodeConfig& node, uint32_t index) {
  size_t rest = index;
  for (const GresConfig& gres : node.gres) {
    if (gres.name != "gpu") continue;
    if (rest < gres.files.size()) {
      const std::string_view file = gres.files[rest];
      const auto number =
          ParseNumber<uint32_t>(file.substr(file.find_last_not_of("0123456789") + 1));
      return file.starts_with("/dev/nvidia") ? number.value_or(index) : index;
    }
    rest -= gres.files.size();
  }
  return index;
}

// Returns how many the job has on this node.
int64_t AddGpus(const v1::Job& job, const Site& site, Variables& out) {
  int64_t count = 0;
  std::set<uint32_t> numbers;
  for (const v1::GresShare& gres : ShareOn(job, site).gres()) {
    if (gres.name() != "gpu") continue;
    count += gres.count();
    for (const uint32_t index : gres.devices()) numbers.insert(GpuNumber(site.node, index));
  }
  const bool node_has_gpus = std::ranges::count(site.node.gres, "gpu", &GresConfig::name) > 0;
  out.SetText("SLURM_JOB_GPUS", Join(numbers));
  for (const std::string_view name : kGpuVariables) {
    out.SetText(name, Join(numbers));
    if (node_has_gpus) out.Reserve(name);
  }
  return count;
}

void AddCommon(const v1::Job& job, const Site& site, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const v1::JobStatus& status = job.status();
  out.Set("SLURMD_NODENAME", site.node.name);
  out.Set("SLURM_CLUSTER_NAME", site.settings.cluster_name);
  out.Set("SLURM_CONF", site.settings.path);
  out.Set("SLURM_JOBID", job.id());
  out.Set("SLURM_JOB_ID", job.id());
  out.SetText("SLURM_JOB_ACCOUNT", spec.account());
  out.Set("SLURM_JOB_CPUS_PER_NODE", PerNode(job, [](const auto& share) { return share.cpus(); }));
  // Slurm dates the end of a job without a limit a year ahead.
  const int64_t year = Duration(std::chrono::days{365}).count();
  out.Set("SLURM_JOB_END_TIME",
          status.end_time() != 0 ? status.end_time() : status.start_time() + year);
  out.Set("SLURM_JOB_EXCLUSIVE", status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE        ? "NODE"
                                 : status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE_USER ? "USER"
                                                                                           : "NO");
  out.Set("SLURM_JOB_GID", spec.gid());
  out.SetText("SLURM_JOB_LICENSES", spec.licenses());
  out.Set("SLURM_JOB_NAME", spec.name());
  out.Set("SLURM_JOB_NODELIST", status.nodes());
  out.Set("SLURM_JOB_NUM_NODES", status.shares_size());
  out.Set("SLURM_JOB_OVERSUBSCRIBE",
          status.sharing() == v1::JobSpec::SHARING_OVERSUBSCRIBE ? "YES" : "NO");
  out.Set("SLURM_JOB_PARTITION", status.partition());
  out.Set("SLURM_JOB_QOS", spec.qos().empty() ? "normal" : spec.qos());
  out.SetText("SLURM_JOB_RESERVATION", status.reservation());
  out.Set("SLURM_JOB_START_TIME", status.start_time());
  out.Set("SLURM_JOB_UID", spec.uid());
  out.Set("SLURM_JOB_USER", spec.user());
  out.Set("SLURM_NODELIST", status.nodes());
  if (!status.has_array()) return;
  out.Set("SLURM_ARRAY_JOB_ID", status.array().job_id());
  out.Set("SLURM_ARRAY_TASK_COUNT", status.array().count());
  out.Set("SLURM_ARRAY_TASK_ID", status.array().task_id());
  out.Set("SLURM_ARRAY_TASK_MAX", status.array().max());
  out.Set("SLURM_ARRAY_TASK_MIN", status.array().min());
  out.Set("SLURM_ARRAY_TASK_STEP", std::max(status.array().step(), 1U));
}

void AddTasks(const v1::Job& job, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const bool counted = spec.has_tasks() || spec.has_tasks_per_node() || spec.has_tasks_per_gpu();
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

  const auto [distribution, plane_size] = SplitOnce(spec.distribution(), '=');
  out.SetText("SLURM_DISTRIBUTION", distribution);
  out.SetText("SLURM_DIST_PLANESIZE", plane_size.value_or(""));

  std::vector<std::string> per_task;
  if (spec.has_cpus_per_task()) per_task.push_back(fmt::format("cpu={}", spec.cpus_per_task()));
  if (!spec.tres_per_task().empty()) per_task.push_back(spec.tres_per_task());
  out.SetText("SLURM_TRES_PER_TASK", Join(per_task));
}

void AddResources(const v1::Job& job, const Site& site, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const v1::JobStatus& status = job.status();
  out.Set("SLURM_CPUS_ON_NODE", ShareOn(job, site).cpus());
  out.SetIf(status.memory_per_cpu() > 0, "SLURM_MEM_PER_CPU", status.memory_per_cpu());
  out.SetIf(status.memory_per_node() > 0, "SLURM_MEM_PER_NODE", status.memory_per_node());
  out.SetIf(spec.has_memory_per_gpu(), "SLURM_MEM_PER_GPU", spec.memory_per_gpu());
  out.SetIf(spec.has_cpus_per_gpu(), "SLURM_CPUS_PER_GPU", spec.cpus_per_gpu());
  // SLURM_GPUS_PER_NODE comes from sbatch, since the request does not tell it from --gres.
  out.SetText("SLURM_GPUS", GpuRequest(spec.tres_per_job()));
  out.SetText("SLURM_GPUS_PER_SOCKET", GpuRequest(spec.tres_per_socket()));
  out.SetText("SLURM_GPUS_PER_TASK", GpuRequest(spec.tres_per_task()));
  const int64_t gpus = AddGpus(job, site, out);
  out.SetIf(gpus > 0, "SLURM_GPUS_ON_NODE", gpus);
}

void AddTopology(const std::string& address, const Site& site, Variables& out) {
  const std::string& name = site.node.name;
  std::string pattern;
  for (auto n = std::ranges::count(address, '.') - std::ranges::count(name, '.'); n > 0; --n) {
    pattern += "switch.";
  }
  out.Set("SLURM_TOPOLOGY_ADDR", address.empty() ? name : address);
  out.Set("SLURM_TOPOLOGY_ADDR_PATTERN", pattern + "node");
}

}  // namespace

std::vector<std::string> ScriptEnvironment(const v1::NodeOrder::Launch& launch, const Site& site) {
  const v1::Job& job = launch.job();
  const v1::JobSpec& spec = job.spec();
  Variables out;
  AddCommon(job, site, out);
  AddTasks(job, out);
  AddResources(job, site, out);
  AddTopology(launch.topology_address(), site, out);
  out.Set("ENVIRONMENT", "BATCH");
  out.Set("HOSTNAME", site.hostname);
  for (const char* name : {"SLURM_GTIDS", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_PROCID"})
    out.Set(name, 0);
  out.SetText("SLURM_JOB_DEPENDENCY", spec.dependency());
  out.Set("SLURM_NNODES", job.status().shares_size());
  out.Set("SLURM_PRIO_PROCESS", spec.process_priority());
  out.SetIf(job.status().restarts() > 0, "SLURM_RESTART_COUNT", job.status().restarts());
  out.SetText("SLURM_SUBMIT_DIR", spec.submit_dir());
  out.SetText("SLURM_SUBMIT_HOST", spec.submit_host());
  // The script's own process sets it.
  out.Reserve("SLURM_TASK_PID");

  const std::vector<std::string_view> submitted = Split(launch.script().environment(), '\0');
  const bool from_job = std::ranges::any_of(
      submitted, [](std::string_view entry) { return entry.starts_with("SLURM_JOB_ID="); });
  for (const std::string_view entry : submitted) {
    const auto begins = [&](std::string_view prefix) { return entry.starts_with(prefix); };
    if (!from_job || std::ranges::none_of(kParentPrefixes, begins)) out.Inherit(entry);
  }
  return out.Take();
}

std::vector<std::string> HookEnvironment(const v1::Job& job, const Site& site) {
  const v1::JobSpec& spec = job.spec();
  Variables out;
  AddCommon(job, site, out);
  AddGpus(job, site, out);
  out.SetText("SLURM_JOB_COMMENT", spec.comment());
  out.SetText("SLURM_JOB_CONSTRAINTS", spec.constraint());
  out.SetText("SLURM_JOB_EXTRA", spec.extra());
  out.SetText("SLURM_JOB_GROUP", spec.group());
  out.Set("SLURM_JOB_RESTART_COUNT", job.status().restarts());
  out.Set("SLURM_JOB_STDERR", ExpandFilePattern(StderrPattern(job), job));
  out.Set("SLURM_JOB_STDIN", ExpandFilePattern(StdinPattern(job), job));
  out.Set("SLURM_JOB_STDOUT", ExpandFilePattern(StdoutPattern(job), job));
  out.Set("SLURM_JOB_WORK_DIR", spec.work_dir());
  out.Set("SLURM_UID", spec.uid());
  out.SetText("SLURM_WCKEY", spec.wckey());
  // A user who made one of these too long for execve(2) would fail the hook and drain the node.
  constexpr size_t kMaxVariableSize = 32'768;
  std::vector<std::string> entries = out.Take();
  for (std::string& entry : entries) entry.resize(std::min(entry.size(), kMaxVariableSize));
  return entries;
}

}  // namespace sluice::node
