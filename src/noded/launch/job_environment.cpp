#include "noded/launch/job_environment.h"

#include <algorithm>
#include <string_view>

#include "common/base/strings.h"
#include "common/job/file_pattern.h"
#include "common/job/job_variables.h"
#include "noded/launch/gpus.h"

namespace sluice::node {
namespace {

const v1::NodeShare& ShareOn(const v1::Job& job, const Site& site) {
  const auto& shares = job.status().shares();
  const auto share = std::ranges::find(shares, site.node.name, &v1::NodeShare::node);
  return share == shares.end() ? v1::NodeShare::default_instance() : *share;
}

// Returns how many the job has on this node.
int64_t AddGpus(const v1::Job& job, const Site& site, Variables& out) {
  const Gpus gpus = GpusOf(ShareOn(job, site), site.node);
  const std::string numbers = Join(gpus.numbers);
  out.SetText("SLURM_JOB_GPUS", numbers);
  for (const std::string_view name : kGpuVariables) {
    out.SetText(name, numbers);
    if (HasGpus(site.node)) out.Reserve(name);
  }
  return gpus.count;
}

void AddCommon(const v1::Job& job, const Site& site, Variables& out) {
  const v1::JobSpec& spec = job.spec();
  const v1::JobStatus& status = job.status();
  AddJobIdentity(job, site.settings, out);
  out.Set("SLURMD_NODENAME", site.node.name);
  // Slurm dates the end of a job without a limit a year ahead.
  const int64_t year = Duration(std::chrono::days{365}).count();
  out.Set("SLURM_JOB_END_TIME",
          status.end_time() != 0 ? status.end_time() : status.start_time() + year);
  out.Set("SLURM_JOB_EXCLUSIVE", status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE        ? "NODE"
                                 : status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE_USER ? "USER"
                                                                                           : "NO");
  out.Set("SLURM_JOB_GID", spec.gid());
  out.SetText("SLURM_JOB_LICENSES", spec.licenses());
  out.Set("SLURM_JOB_OVERSUBSCRIBE",
          status.sharing() == v1::JobSpec::SHARING_OVERSUBSCRIBE ? "YES" : "NO");
  out.Set("SLURM_JOB_START_TIME", status.start_time());
  out.Set("SLURM_JOB_UID", spec.uid());
  out.Set("SLURM_JOB_USER", spec.user());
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
  AddJobRequest(job, out);
  if (job.status().has_het()) AddJobComponent(job, site.settings, out);
  for (const v1::Job& other : launch.more_components()) AddJobComponent(other, site.settings, out);
  out.Set("SLURM_CPUS_ON_NODE", ShareOn(job, site).cpus());
  const int64_t gpus = AddGpus(job, site, out);
  out.SetIf(gpus > 0, "SLURM_GPUS_ON_NODE", gpus);
  AddTopology(launch.topology_address(), site, out);
  out.Set("ENVIRONMENT", "BATCH");
  out.Set("HOSTNAME", site.hostname);
  for (const char* name : {"SLURM_GTIDS", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_PROCID"})
    out.Set(name, 0);
  out.SetText("SLURM_JOB_DEPENDENCY", spec.dependency());
  out.Set("SLURM_PRIO_PROCESS", spec.process_priority());
  out.SetIf(job.status().restarts() > 0, "SLURM_RESTART_COUNT", job.status().restarts());
  // The script's own process sets it.
  out.Reserve("SLURM_TASK_PID");
  out.Inherit(launch.script().environment(), true);
  AddLauncherArguments(out);
  return out.Entries();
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
  std::vector<std::string> entries = out.Entries();
  for (std::string& entry : entries) entry.resize(std::min(entry.size(), kMaxVariableSize));
  return entries;
}

}  // namespace sluice::node
