#include "common/job/job_state.h"

#include "common/base/strings.h"

namespace sluice {
namespace {

struct StateNames {
  v1::JobState state;
  std::string_view name;
  std::string_view code;
};

constexpr StateNames kStates[] = {
    {v1::JOB_PENDING, "PENDING", "PD"},     {v1::JOB_RUNNING, "RUNNING", "R"},
    {v1::JOB_SUSPENDED, "SUSPENDED", "S"},  {v1::JOB_COMPLETED, "COMPLETED", "CD"},
    {v1::JOB_CANCELLED, "CANCELLED", "CA"}, {v1::JOB_FAILED, "FAILED", "F"},
    {v1::JOB_TIMEOUT, "TIMEOUT", "TO"},     {v1::JOB_NODE_FAIL, "NODE_FAIL", "NF"},
    {v1::JOB_PREEMPTED, "PREEMPTED", "PR"}, {v1::JOB_BOOT_FAIL, "BOOT_FAIL", "BF"},
    {v1::JOB_DEADLINE, "DEADLINE", "DL"},   {v1::JOB_OUT_OF_MEMORY, "OUT_OF_MEMORY", "OOM"},
    {v1::JOB_REQUEUED, "REQUEUED", "RQ"},   {v1::JOB_COMPLETING, "COMPLETING", "CG"},
};

// A later release may send a state that this one does not know.
constexpr StateNames kUnknownState{v1::JOB_PENDING, "?", "?"};

const StateNames& NamesOf(v1::JobState state) {
  for (const StateNames& names : kStates) {
    if (names.state == state) return names;
  }
  return kUnknownState;
}

}  // namespace

std::string_view StateName(v1::JobState state) { return NamesOf(state).name; }

std::string_view StateCode(v1::JobState state) { return NamesOf(state).code; }

std::optional<v1::JobState> ParseJobState(std::string_view text) {
  for (const StateNames& names : kStates) {
    if (EqualsIgnoringCase(text, names.name) || EqualsIgnoringCase(text, names.code)) {
      return names.state;
    }
  }
  return std::nullopt;
}

}  // namespace sluice
