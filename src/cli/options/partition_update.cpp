#include "cli/options/partition_update.h"

#include "cli/options/update_keys.h"
#include "common/config/partition_keys.h"

namespace sluice::cli {
namespace {

struct Name {
  Keyword keyword;
};

// Those of slurm.conf's keys that have an effect in Sluice, and JobDefaults.
// clang-format off
constexpr Name kKeys[] = {
  {{"PartitionName", 3}}, {{"AllocNodes", 6}}, {{"AllowAccounts", 6}}, {{"AllowGroups", 6}},
  {{"AllowQos", 6}}, {{"Alternate", 3}}, {{"Default", 7}}, {{"DefaultTime", 8}},
  {{"DefCpuPerGPU", 4}}, {{"DefMemPerCPU", 10}}, {{"DefMemPerGPU", 10}}, {{"DefMemPerNode", 10}},
  {{"DenyAccounts", 5}}, {{"DenyQos", 5}}, {{"DisableRootJobs", 2}}, {{"Exclusive", 9}},
  {{"ExclusiveUser", 10}}, {{"GraceTime", 1}}, {{"Hidden", 1}}, {{"JobDefaults", 4}}, {{"LLN", 1}},
  {{"MaxCPUsPerNode", 11}}, {{"MaxCPUsPerSocket", 11}}, {{"MaxMemPerCPU", 10}},
  {{"MaxMemPerNode", 10}}, {{"MaxNodes", 4}}, {{"MaxTime", 4}}, {{"MinNodes", 2}}, {{"Nodes", 1}},
  {{"OverSubscribe", 5}}, {{"OverTimeLimit", 5}}, {{"PreemptMode", 3}}, {{"Priority", 8}},
  {{"PriorityJobFactor", 9}}, {{"PriorityTier", 9}}, {{"QOS", 1}}, {{"ReqResv", 2}},
  {{"RootOnly", 2}}, {{"SelectTypeParameters", 2}}, {{"Shared", 2}}, {{"State", 2}},
  {{"TRESBillingWeights", 1}},
};
// clang-format on

constexpr std::string_view kYesNoKeys =
    "Default,DisableRootJobs,ExclusiveUser,Hidden,LLN,ReqResv,RootOnly";
constexpr Name kStates[] = {{{"UP", 1}}, {{"DOWN", 1}}, {{"DRAIN", 2}}, {{"INACTIVE", 1}}};
constexpr Name kJobDefaults[] = {{{"DefCpuPerGPU", 12}}, {{"DefMemPerGPU", 12}}};

// Replaces all the defaults.
Status SetJobDefaults(std::string_view list, v1::PartitionSpec& spec) {
  spec.set_default_cpus_per_gpu(0);
  spec.set_default_memory_per_gpu(0);
  for (const std::string_view item : SplitList(list)) {
    const auto [key, value] = SplitOnce(item, '=');
    if (FindKeyword(kJobDefaults, key) == nullptr) {
      return Failure("JobDefaults has DefCpuPerGPU and DefMemPerGPU");
    }
    RETURN_IF_REFUSED(ApplyPartitionKey(key, value.value_or(""), spec));
  }
  return {};
}

Status Apply(std::string_view key, std::string_view value, v1::PartitionSpec& spec) {
  if (key == "JobDefaults") return SetJobDefaults(value, spec);
  if (key == "Alternate" && EqualsIgnoringCase(value, "NONE")) value = "";
  if (const Name* state = FindKeyword(kStates, value); state && key == "State") {
    value = state->keyword.name;
  }
  return ApplyPartitionKey(key, value, spec);
}

}  // namespace

Verdict ParsePartition(Words words, v1::PartitionSpec& spec) {
  std::vector<Assignment> assignments;
  RETURN_IF_REFUSED(ParseAssignments(words, assignments));
  for (const Assignment& assignment : assignments) {
    const Name* found = FindKeyword(kKeys, assignment.key);
    if (found == nullptr || (!assignment.sign.empty() && found->keyword.name != "Nodes")) {
      return Verdict::Error("Update of this parameter is not supported: {}\nRequest aborted",
                            assignment.word);
    }
    const std::string_view key = found->keyword.name;
    const Status applied = Apply(key, assignment.sign + assignment.value, spec);
    if (applied.ok()) continue;
    Verdict verdict = Verdict::Error("Invalid input: {}", assignment.word);
    if (key != "State" && !ListContains(kYesNoKeys, key)) {
      return std::move(verdict).Hint("{}", applied.refusal().ToString());
    }
    return verdict + Verdict::Error("Acceptable {} values are {}", key,
                                    key == "State" ? "UP, DOWN, DRAIN and INACTIVE" : "YES and NO");
  }
  return {};
}

}  // namespace sluice::cli
