#include "common/config/partition_keys.h"

#include <cmath>

#include "common/base/strings.h"
#include "common/config/values.h"
#include "common/notation/hostlist.h"

namespace sluice {
namespace {

using conf::Choice;
using conf::Choose;
using conf::Expected;
using Spec = v1::PartitionSpec;

// Reads a T with `Reader`, and stores it with the message's `Setter`.
template <typename T, Status (*Reader)(std::string_view, T&), void (Spec::*Setter)(T)>
Status Set(std::string_view text, Spec& spec) {
  T value{};
  RETURN_IF_REFUSED(Reader(text, value));
  (spec.*Setter)(value);
  return {};
}

Status ParseShort(std::string_view text, uint32_t& value) {
  uint16_t number = 0;
  RETURN_IF_REFUSED(conf::Parse(text, number));
  value = number;
  return {};
}

template <auto Setter>
constexpr auto kFlag = Set<bool, conf::Parse, Setter>;
template <auto Setter>
constexpr auto kNumber = Set<uint32_t, conf::Parse, Setter>;
template <auto Setter>
constexpr auto kShort = Set<uint32_t, ParseShort, Setter>;
template <auto Setter>
constexpr auto kLimit = Set<uint32_t, conf::ParseLimit, Setter>;
template <auto Setter>
constexpr auto kMemory = Set<int64_t, conf::ParseMebibytes, Setter>;

template <auto Field>
Status SetText(std::string_view text, Spec& spec) {
  // The API's strings must be UTF-8, and names in Slurm are ASCII.
  for (const char c : text) {
    if (c < ' ' || c > '~') return Expected("printable ASCII");
  }
  *(spec.*Field)() = Trim(text);
  return {};
}

Status SetAllocNodes(std::string_view text, Spec& spec) {
  RETURN_IF_REFUSED(ExpandHostlist(text));
  return SetText<&Spec::mutable_alloc_nodes>(text, spec);
}

Status SetState(std::string_view text, Spec& spec) {
  static constexpr Choice<Spec::State> kStates[] = {
      {"UP", Spec::UP}, {"DOWN", Spec::DOWN}, {"DRAIN", Spec::DRAIN}, {"INACTIVE", Spec::INACTIVE}};
  Spec::State state{};
  RETURN_IF_REFUSED(Choose(text, kStates, state));
  spec.set_state(state);
  return {};
}

Status SetPreemptMode(std::string_view text, Spec& spec) {
  static constexpr Choice<v1::PreemptMode> kModes[] = {{"OFF", v1::PREEMPT_OFF},
                                                       {"CANCEL", v1::PREEMPT_CANCEL},
                                                       {"REQUEUE", v1::PREEMPT_REQUEUE},
                                                       {"SUSPEND", v1::PREEMPT_SUSPEND}};
  v1::PreemptMode mode = v1::PREEMPT_OFF;
  for (const std::string_view word : Split(text, ',')) {
    // GANG is the cluster's to set.
    if (!EqualsIgnoringCase(word, "GANG")) RETURN_IF_REFUSED(Choose(word, kModes, mode));
  }
  spec.set_preempt_mode(mode);
  return {};
}

Status SetOverSubscribe(std::string_view text, Spec& spec) {
  static constexpr Choice<Spec::OverSubscribe> kModes[] = {
      {"NO", Spec::OVERSUBSCRIBE_NO},
      {"YES", Spec::OVERSUBSCRIBE_YES},
      {"FORCE", Spec::OVERSUBSCRIBE_FORCE},
      {"EXCLUSIVE", Spec::OVERSUBSCRIBE_EXCLUSIVE}};
  const auto [name, count_text] = SplitOnce(text, ':');
  Spec::OverSubscribe mode{};
  RETURN_IF_REFUSED(Choose(name, kModes, mode));
  const bool shares = mode == Spec::OVERSUBSCRIBE_YES || mode == Spec::OVERSUBSCRIBE_FORCE;
  const uint16_t count = ParseNumber<uint16_t>(count_text.value_or("4")).value_or(0);
  if (count == 0) return Expected("a number of jobs above 0 after the colon");
  spec.set_oversubscribe(mode);
  spec.set_oversubscribe_count(shares ? count : 1);
  return {};
}

Status SetExclusive(std::string_view text, Spec& spec) {
  static constexpr Choice<char> kModes[] = {{"NO", '-'}, {"NODE", 'n'}, {"USER", 'u'}};
  char mode = 0;
  RETURN_IF_REFUSED(Choose(text, kModes, mode));
  spec.set_exclusive_user(mode == 'u');
  return mode == 'n' ? SetOverSubscribe("EXCLUSIVE", spec) : Status();
}

// The old key for both factors.
Status SetPriority(std::string_view text, Spec& spec) {
  RETURN_IF_REFUSED(kShort<&Spec::set_priority_tier>(text, spec));
  spec.set_priority_job_factor(spec.priority_tier());
  return {};
}

Status SetBillingWeights(std::string_view text, Spec& spec) {
  for (const std::string_view item : SplitList(text)) {
    const std::string_view weight = SplitOnce(item, '=').second.value_or("");
    const auto number = ParseNumber<double>(weight.substr(0, weight.find_first_of("KMGTPkmgtp")));
    if (!number || !std::isfinite(*number)) return Expected("TRES=WEIGHT,...");
  }
  return SetText<&Spec::mutable_billing_weights>(text, spec);
}

constexpr conf::Key<Spec> kKeys[] = {
    {"AllocNodes", SetAllocNodes},
    {"AllowAccounts", SetText<&Spec::mutable_allow_accounts>},
    {"AllowGroups", SetText<&Spec::mutable_allow_groups>},
    {"AllowQos", SetText<&Spec::mutable_allow_qos>},
    {"Alternate", SetText<&Spec::mutable_alternate>},
    {"CpuBind"},
    {"Default", kFlag<&Spec::set_is_default>},
    {"DefaultTime", Set<uint32_t, conf::ParseTimeLimit, &Spec::set_default_time>},
    {"DefCpuPerGPU", kNumber<&Spec::set_default_cpus_per_gpu>},
    {"DefMemPerCPU", kMemory<&Spec::set_default_memory_per_cpu>},
    {"DefMemPerGPU", kMemory<&Spec::set_default_memory_per_gpu>},
    {"DefMemPerNode", kMemory<&Spec::set_default_memory_per_node>},
    {"DenyAccounts", SetText<&Spec::mutable_deny_accounts>},
    {"DenyQos", SetText<&Spec::mutable_deny_qos>},
    {"DisableRootJobs", kFlag<&Spec::set_disable_root_jobs>},
    {"Exclusive", SetExclusive},
    {"ExclusiveUser", kFlag<&Spec::set_exclusive_user>},
    {"GraceTime", kNumber<&Spec::set_grace_seconds>},
    {"Hidden", kFlag<&Spec::set_hidden>},
    {"LLN", kFlag<&Spec::set_least_loaded>},
    {"MaxCPUsPerNode", kLimit<&Spec::set_max_cpus_per_node>},
    {"MaxCPUsPerSocket", kLimit<&Spec::set_max_cpus_per_socket>},
    {"MaxMemPerCPU", kMemory<&Spec::set_max_memory_per_cpu>},
    {"MaxMemPerNode", kMemory<&Spec::set_max_memory_per_node>},
    {"MaxNodes", kLimit<&Spec::set_max_nodes>},
    {"MaxTime", Set<uint32_t, conf::ParseTimeLimit, &Spec::set_max_time>},
    {"MinNodes", kNumber<&Spec::set_min_nodes>},
    {"Nodes", SetText<&Spec::mutable_nodes>},
    {"OverSubscribe", SetOverSubscribe},
    {"OverTimeLimit", kLimit<&Spec::set_over_time_limit>},
    {"PartitionName", SetText<&Spec::mutable_name>},
    {"PowerDownOnIdle"},
    {"PreemptMode", SetPreemptMode},
    {"Priority", SetPriority},
    {"PriorityJobFactor", kShort<&Spec::set_priority_job_factor>},
    {"PriorityTier", kShort<&Spec::set_priority_tier>},
    {"QOS", SetText<&Spec::mutable_qos>},
    {"ReqResv", kFlag<&Spec::set_require_reservation>},
    {"ResumeTimeout"},
    {"RootOnly", kFlag<&Spec::set_root_only>},
    {"SelectTypeParameters", SetText<&Spec::mutable_select_type_parameters>},
    {"Shared", SetOverSubscribe},
    {"State", SetState},
    {"SuspendTime"},
    {"SuspendTimeout"},
    {"Topology"},
    {"TRESBillingWeights", SetBillingWeights},
};

}  // namespace

Status ApplyPartitionKey(std::string_view key, std::string_view value, v1::PartitionSpec& spec) {
  const conf::Word word{key, value};
  const Status applied = conf::ApplyWords({&word, 1}, kKeys, spec);
  if (applied.ok()) return {};
  const bool known = conf::FindRow(kKeys, key) != nullptr;
  Refusal refusal(known ? Error::kInvalidRequest : Error::kNotSupported,
                  applied.refusal().message());
  for (const std::string& hint : applied.refusal().hints()) {
    refusal = std::move(refusal).Hint("{}", hint);
  }
  return refusal;
}

}  // namespace sluice
