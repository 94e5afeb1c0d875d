#include "noded/shepherd/memory_watch.h"

#include <algorithm>

#include "noded/cgroup/files.h"
#include "noded/cgroup/limits.h"
#include "noded/shepherd/process_table.h"

namespace sluice::node {
namespace {

// Both leave out the pages of files, which the kernel would drop before it killed anything.
int64_t Resident(pid_t pid) {
  return (ProcField(pid, "status", "RssAnon") + ProcField(pid, "status", "RssShmem")) * 1024;
}

// Slower, but counts a page that forked processes share only once.
int64_t Proportional(pid_t pid) {
  const int64_t own = ProcField(pid, "smaps_rollup", "Pss_Anon");
  return own == 0 ? Resident(pid) : (own + ProcField(pid, "smaps_rollup", "Pss_Shmem")) * 1024;
}

std::map<std::string, Overrun> Judge(const Plan& plan,
                                     const std::map<std::string, StepMemory>& steps,
                                     int64_t (*measure)(pid_t)) {
  const auto limit_for = [&](int64_t given) {
    return *cgroup::MemoryLimitsFor(plan.policy(), given > 0 ? given : plan.given().memory()).ram;
  };
  std::map<std::string, Overrun> overruns;
  const auto add = [&](const std::string& step, Overrun::Scope scope, int64_t limit, int64_t peak) {
    Overrun& overrun = overruns[step];
    overrun.set_kills(1);
    overrun.set_scope(scope);
    overrun.set_limit_bytes(limit);
    overrun.set_peak_bytes(peak);
  };
  int64_t total = 0;
  std::pair<int64_t, std::string> largest;
  for (const auto& [step, memory] : steps) {
    int64_t used = 0;
    for (const pid_t pid : memory.members) used += measure(pid);
    if (used > limit_for(memory.given)) add(step, Overrun::STEP, limit_for(memory.given), used);
    total += used;
    largest = std::max(largest, {used, step});
  }
  if (overruns.empty() && total > limit_for(0))
    add(largest.second, Overrun::JOB, limit_for(0), total);
  return overruns;
}

int64_t Mebibytes(int64_t bytes) { return (bytes + (1 << 19)) >> 20; }

}  // namespace

std::optional<Overrun> KernelOverrun(const Plan& plan, const std::string& cgroup) {
  if (!plan.policy().has_memory()) return std::nullopt;
  const int64_t kills = cgroup::Number(cgroup, "memory.events", "oom_kill").value_or(0);
  if (kills == 0) return std::nullopt;
  const auto was_full = [](const std::string& each) {
    return cgroup::Number(each, "memory.events.local", "oom").value_or(0) > 0;
  };
  Overrun overrun;
  overrun.set_kills(kills);
  overrun.set_scope(was_full(cgroup)          ? Overrun::STEP
                    : was_full(plan.cgroup()) ? Overrun::JOB
                                              : Overrun::NODE);
  const std::string& full = overrun.scope() == Overrun::JOB ? plan.cgroup() : cgroup;
  overrun.set_limit_bytes(cgroup::Number(full, "memory.max").value_or(0));
  // A kernel before 5.19 keeps no peak, but a limit that was hit is one.
  overrun.set_peak_bytes(
      cgroup::Number(full, "memory.peak").value_or(was_full(full) ? overrun.limit_bytes() : 0));
  return overrun;
}

std::vector<std::string> OverrunLines(const Plan& plan, std::string_view step,
                                      const Overrun& overrun) {
  const std::string id = fmt::format("StepId={}.{}", plan.job_id(), step);
  const auto amount = [](int64_t bytes, std::string_view none) {
    return bytes > 0 ? fmt::format("{}M", Mebibytes(bytes)) : std::string(none);
  };
  const std::string what =
      overrun.scope() == Overrun::NODE
          ? fmt::format("{} ran out of memory under {}", plan.node(), id)
          : fmt::format("{} exceeded its memory limit on {}",
                        overrun.scope() == Overrun::JOB ? fmt::format("Job {}", plan.job_id()) : id,
                        plan.node());
  return {fmt::format("Detected {} oom_kill event{} in {}. Some of the step tasks have been OOM "
                      "Killed.",
                      overrun.kills(), overrun.kills() == 1 ? "" : "s", id),
          fmt::format("{}: limit {}, peak {}", what, amount(overrun.limit_bytes(), "none"),
                      amount(overrun.peak_bytes(), "unknown"))};
}

bool PollsMemory(const Policy& policy) { return policy.constrain_ram() && !policy.has_memory(); }

std::map<std::string, Overrun> PollMemory(const Plan& plan,
                                          const std::map<std::string, StepMemory>& steps) {
  if (Judge(plan, steps, Resident).empty()) return {};
  return Judge(plan, steps, Proportional);
}

}  // namespace sluice::node
