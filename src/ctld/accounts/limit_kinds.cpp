#include "ctld/accounts/limit_kinds.h"

#include <fmt/format.h>

#include <algorithm>

namespace sluice::accounts {
namespace {

using v1::Limit;
using enum LimitKind::Scope;
using enum LimitKind::Measure;

// clang-format off
constexpr LimitKind kKinds[] = {
    {Limit::GRP_JOBS, "GrpJobs", kGroup, kHeld, "GrpJobsLimit"},
    {Limit::GRP_SUBMIT_JOBS, "GrpSubmitJobs", kGroup, kSubmitted, "GrpSubmitJobsLimit"},
    {Limit::GRP_JOBS_ACCRUE, "GrpJobsAccrue", kGroup, kAccruing},
    {Limit::GRP_WALL, "GrpWall", kGroup, kUsedMinutes, "GrpWallLimit"},
    {Limit::MAX_JOBS_PER_ACCOUNT, "MaxJobsPerAccount", kAccount, kHeld, "MaxJobsPerAccount"},
    {Limit::MAX_JOBS, "MaxJobs", kUser, kHeld, "MaxJobsLimit"},
    {Limit::MAX_SUBMIT_JOBS_PER_ACCOUNT, "MaxSubmitJobsPerAccount", kAccount, kSubmitted, "MaxSubmitJobsPerAccount"},
    {Limit::MAX_SUBMIT_JOBS, "MaxSubmitJobs", kUser, kSubmitted, "MaxSubmitJobLimit"},
    {Limit::MAX_JOBS_ACCRUE_PER_ACCOUNT, "MaxJobsAccruePerAccount", kAccount, kAccruing},
    {Limit::MAX_JOBS_ACCRUE, "MaxJobsAccrue", kUser, kAccruing},
    {Limit::MAX_WALL, "MaxWall", kJob, kMinutes, "MaxWallDurationPerJobLimit"},
    {Limit::MIN_PRIO_THRESHOLD, "MinPrioThreshold", kJob, kPriority},
    {Limit::GRP_TRES_MINS, "GrpTRESMins", kGroup, kUsedMinutes, "Grp{}Minutes"},
    {Limit::GRP_TRES, "GrpTRES", kGroup, kHeld, "Grp{}"},
    {Limit::GRP_TRES_RUN_MINS, "GrpTRESRunMins", kGroup, kRemainingMinutes, "Grp{}RunMinutes"},
    {Limit::MAX_TRES_MINS_PER_JOB, "MaxTRESMins", kJob, kMinutes, "Max{}MinutesPerJob"},
    {Limit::MAX_TRES_PER_JOB, "MaxTRES", kJob, kSize, "Max{}PerJob"},
    {Limit::MAX_TRES_PER_NODE, "MaxTRESPerNode", kJob, kSizePerNode, "Max{}PerNode"},
    {Limit::MIN_TRES_PER_JOB, "MinTRES", kJob, kLeastSize, "Min{}"},
    {Limit::MAX_TRES_PER_ACCOUNT, "MaxTRESPerAccount", kAccount, kHeld, "Max{}PerAccount"},
    {Limit::MAX_TRES_PER_USER, "MaxTRESPerUser", kUser, kHeld, "Max{}PerUser"},
    {Limit::MAX_TRES_RUN_MINS_PER_ACCOUNT, "MaxTRESRunMinsPerAccount", kAccount, kRemainingMinutes, "Max{}RunMinsPerAccount"},
    {Limit::MAX_TRES_RUN_MINS_PER_USER, "MaxTRESRunMinsPerUser", kUser, kRemainingMinutes, "Max{}RunMinsPerUser"},
};
// clang-format on

using Spelling = std::pair<std::string_view, std::string_view>;

constexpr Spelling kTresWords[] = {
    {"cpu", "Cpu"},    {"mem", "Mem"},          {"node", "Node"},      {"energy", "Energy"},
    {"gres/", "GRES"}, {"license/", "License"}, {"billing", "Billing"}};

// The reasons that do not follow the pattern.
constexpr Spelling kIrregular[] = {
    {"GrpCpu", "GrpCpuLimit"},
    {"GrpMem", "GrpMemLimit"},
    {"GrpMemory", "GrpMemLimit"},
    {"GrpNode", "GrpNodeLimit"},
    {"GrpCpuMinutes", "GrpCPUMinutesLimit"},
    {"GrpCpuRunMinutes", "GrpCPURunMinutesLimit"},
    {"MaxCpuPerJob", "MaxCpuPerJobLimit"},
    {"MaxNodePerJob", "MaxNodePerJobLimit"},
    {"MaxCpuMinutesPerJob", "MaxCpuMinutesPerJobLimit"},
    {"MaxCpuPerUser", "MaxCpuPerUserLimit"},
    {"MaxNodePerUser", "MaxNodePerUserLimit"},
    {"MinCpu", "MinCpuNotSatisfied"},
};

}  // namespace

std::span<const LimitKind> LimitKinds() { return kKinds; }

const LimitKind* FindKind(Limit::Kind kind) {
  const auto* found = std::ranges::find(kKinds, kind, &LimitKind::kind);
  return found == std::end(kKinds) ? nullptr : found;
}

std::string ReasonFor(const LimitKind& kind, std::string_view tres, bool of_qos) {
  if (of_qos && kind.kind == Limit::MAX_JOBS) return "QOSMaxJobsPerUserLimit";
  if (of_qos && kind.kind == Limit::MAX_SUBMIT_JOBS) return "QOSMaxSubmitJobPerUserLimit";
  std::string_view word = "Unknown";
  for (const auto& [prefix, spelling] : kTresWords) {
    if (tres.starts_with(prefix)) word = of_qos && prefix == "mem" ? "Memory" : spelling;
  }
  std::string reason = fmt::format(fmt::runtime(kind.reason), word);
  for (const auto& [regular, irregular] : kIrregular) {
    if (reason == regular) reason = irregular;
  }
  return fmt::format("{}{}", kind.scope == kAccount ? "" : of_qos ? "QOS" : "Assoc", reason);
}

std::string NameOf(const LimitKind& kind, bool of_qos) {
  const bool per_user = of_qos && kind.scope == kUser && !kind.OnlyForQos();
  return fmt::format("{}{}", kind.name, per_user ? "PerUser" : "");
}

const Limit* FindLimit(const Limits& limits, Limit::Kind kind, std::string_view tres) {
  const auto found = std::ranges::find_if(
      limits, [&](const Limit& limit) { return limit.kind() == kind && limit.tres() == tres; });
  return found == limits.end() ? nullptr : &*found;
}

}  // namespace sluice::accounts
