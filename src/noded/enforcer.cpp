#include "noded/enforcer.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "common/base/file.h"
#include "common/base/strings.h"
#include "common/config/conf_reader.h"
#include "common/daemon/log.h"
#include "noded/cgroup/device_filter.h"
#include "noded/cgroup/files.h"
#include "noded/cgroup/limits.h"
#include "noded/launch/allotment.h"
#include "noded/launch/cpu_binding.h"

namespace sluice::node {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMaxProcesses = "max_job_processes";

// Jobs share half of what the kernel allows, by their CPUs, so that root can always log in.
int64_t DefaultMaxProcesses(uint32_t job_cpus, uint32_t node_cpus) {
  constexpr int64_t kLeast = 4096;
  const auto kernel = [](std::string_view name) {
    return cgroup::Number("/proc/sys/kernel", name).value_or(32'768);
  };
  const int64_t all = std::min(kernel("pid_max"), kernel("threads-max")) / 2;
  return std::min(all, std::max(all * job_cpus / std::max(node_cpus, 1U), kLeast));
}

std::optional<uint32_t> ConfiguredMaxProcesses(const Settings& settings) {
  return ParseNumber<uint32_t>(settings.slurmd_parameters.Value(kMaxProcesses).value_or(""));
}

Status TryDeviceFilter(const std::string& tree) {
  if (tree.empty()) return Failure("there are no cgroups");
  const std::string trial = tree + "/trial";
  mkdir(trial.c_str(), 0755);
  Status attached = cgroup::DenyDevices(trial, {});
  rmdir(trial.c_str());
  return attached;
}

}  // namespace

Enforcer::Enforcer(const Containment& containment, const Site& site, const std::string& tree)
    : container_(containment.container) {
  const CgroupSettings& wanted = containment.cgroup;
  policy_.set_constrain_cores(wanted.constrain_cores);
  policy_.set_constrain_ram(wanted.constrain_ram ||
                            site.settings.job_acct_gather_params.Has("OverMemoryKill"));
  policy_.set_constrain_swap(wanted.constrain_swap);
  policy_.set_allowed_ram(wanted.allowed_ram);
  policy_.set_allowed_swap(wanted.allowed_swap);
  policy_.set_max_ram(wanted.max_ram);
  policy_.set_max_swap(wanted.max_swap);
  policy_.set_min_ram(wanted.min_ram);
  policy_.set_node_memory(site.node.hardware.memory());
  FindMeans(wanted, tree);
  KeepRoom(site.node, tree);
  LogShortfalls(wanted, site);

  container_.enabled &= site.settings.private_tmp && geteuid() == 0;
  conf::ReplaceAll(container_.base_path, "%n", site.node.name);
  conf::ReplaceAll(container_.base_path, "%h", site.node.hostname);
  std::error_code error;
  if (!container_.enabled || container_.base_path.empty()) return;
  if (container_.auto_base_path) fs::create_directories(container_.base_path, error);
  if (!fs::is_directory(container_.base_path, error))
    log::Error("BasePath {} is no folder, so jobs cannot start here", container_.base_path);
}

void Enforcer::FindMeans(const CgroupSettings& wanted, const std::string& tree) {
  if (wanted.constrain_devices) {
    const Status tried = TryDeviceFilter(tree);
    policy_.set_filters_devices(tried.ok());
    if (!tried.ok())
      log::Warning("ConstrainDevices is not enforced: {}", tried.refusal().message());
  }
  if (tree.empty()) return;
  // The kernel refuses a controller that the tree was not given, as it does one that v1 has.
  const auto enable = [&](std::string_view word) {
    return cgroup::Write(tree, "cgroup.subtree_control", word).ok();
  };
  policy_.set_has_cpuset(enable("+cpuset"));
  policy_.set_has_memory(enable("+memory"));
  policy_.set_has_pids(enable("+pids"));
  policy_.set_has_swap(policy_.has_memory() &&
                       access((tree + "/memory.swap.max").c_str(), W_OK) == 0);
}

void Enforcer::KeepRoom(const NodeConfig& node, const std::string& tree) {
  if (const IndexSet system = SystemCpus(node); !system.empty()) {
    IndexSet rest;
    for (uint32_t id = 0; id < node.hardware.cpus(); ++id) rest.Add(id);
    rest.Remove(system);
    v1::NodeShare share;
    share.set_cpu_ids(rest.ToString());
    for (const uint32_t cpu : KernelCpus(LocalMachine(), node.hardware, share).ToVector())
      policy_.add_job_cpus(cpu);
  }
  if (!policy_.has_memory()) return;
  const int64_t left = node.hardware.memory() - node.mem_spec_limit;
  const bool limited = node.mem_spec_limit > 0 && left > 0;
  const Status set =
      cgroup::Write(tree, "memory.max", limited ? fmt::format("{}M", left) : std::string("max"));
  if (limited && !set.ok())
    log::Warning("MemSpecLimit is not enforced: {}", set.refusal().message());
}

void Enforcer::LogShortfalls(const CgroupSettings& wanted, const Site& site) const {
  const Settings& settings = site.settings;
  const std::pair<bool, std::string_view> shortfalls[] = {
      {wanted.constrain_cores && !policy_.has_cpuset(),
       "ConstrainCores is not enforced without the cpuset controller: jobs get an affinity, which "
       "they can change"},
      {!policy_.job_cpus().empty() && !policy_.has_cpuset(),
       "CoreSpecCount and CpuSpecList are not enforced without the cpuset controller: jobs get an "
       "affinity, which they can change"},
      {wanted.constrain_ram && !policy_.has_memory(),
       "ConstrainRAMSpace is not enforced by the kernel without the memory controller: memory is "
       "polled, and a step that is over its limit is killed"},
      {wanted.constrain_swap && !policy_.has_swap(),
       "ConstrainSwapSpace is not enforced without the memory controller and its swap accounting"},
      {site.node.mem_spec_limit > 0 && !policy_.has_memory(),
       "MemSpecLimit is not enforced without the memory controller: it is only left unallocated"},
      {settings.private_tmp && geteuid() != 0,
       "job_container/tmpfs is not enforced, since the daemon is not root"},
      {settings.slurmd_parameters.Has(kMaxProcesses) && !ConfiguredMaxProcesses(settings),
       "max_job_processes is not a count, so the default holds"},
  };
  for (const auto& [applies, text] : shortfalls) {
    if (applies) log::Warning("{}", text);
  }
  if (!policy_.has_pids())
    log::Info("the limit on a job's processes is not enforced without the pids controller");
}

void Enforcer::Complete(const v1::Job& job, const Site& site, const std::string& folder,
                        Plan& plan) const {
  Policy& policy = *plan.mutable_policy() = policy_;
  const auto& shares = job.status().shares();
  const auto share = std::ranges::find(shares, site.node.name, &v1::NodeShare::node);
  if (share != shares.end()) {
    *plan.mutable_given() = AllotmentOf(*share, site.node);
    plan.set_cpus(share->cpus());
  }
  if (policy.has_pids()) {
    // PID_MAX_LIMIT, beyond which the kernel refuses the value.
    constexpr uint32_t kMost = 4 << 20;
    const std::optional<uint32_t> configured = ConfiguredMaxProcesses(site.settings);
    policy.set_max_processes(configured
                                 ? std::min(*configured, kMost)
                                 : DefaultMaxProcesses(plan.cpus(), site.node.hardware.cpus()));
  }
  if (site.settings.use_pam) {
    std::error_code unknown;
    plan.set_session_program(fs::read_symlink("/proc/self/exe", unknown).parent_path() /
                             "sluice-pam-session");
  }
  if (!container_.enabled) return;
  Plan::PrivateFolders& folders = *plan.mutable_private_folders();
  // Several nodes may share a BasePath.
  folders.set_store(container_.base_path.empty()
                        ? folder + "/private"
                        : fmt::format("{}/{}.{}", container_.base_path, site.node.name,
                                      fs::path(folder).filename().string()));
  for (const std::string& dir : container_.dirs) folders.add_places(dir);
  if (container_.init_script.empty()) return;
  folders.mutable_init()->add_programs(container_.init_script);
  folders.mutable_init()->set_timeout_seconds(site.settings.prolog_timeout.count());
  if (plan.hook_environment().empty()) {
    for (std::string& entry : HookEnvironment(job, site))
      plan.add_hook_environment(std::move(entry));
  }
}

}  // namespace sluice::node
