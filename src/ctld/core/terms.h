// A job's request as it stands in one partition, with every default applied.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ctld/core/state.h"
#include "ctld/core/tres.h"

namespace sluice::core {

struct Terms {
  const Partition* partition = nullptr;
  const Regime* regime = nullptr;
  sched::Layout layout;
  // Counted by `layout.memory_basis`.
  Mebibytes memory = 0;
  // In minutes, or kUnlimited.
  uint32_t time_limit = kUnlimited;
  v1::JobSpec::Sharing sharing = v1::JobSpec::SHARING_DEFAULT;
  // The least that the job as a whole takes.
  std::vector<GresRequest> gres;

  uint32_t Tasks() const;
  int64_t Cpus() const;
  int64_t Gpus() const;
  uint32_t CpusPerNode() const;
};

Result<Terms> ResolveTerms(const State& state, const v1::JobSpec& spec, const Partition& partition);

// A limit of the partition that keeps the job from running there, for as long as the limit stands.
struct Breach {
  std::string_view reason;
  Refusal refusal;
};
std::optional<Breach> CheckLimits(const State& state, const Terms& terms);

// The least that the job takes.
TresList TresOf(const State& state, const v1::JobSpec& spec, const Terms& terms);

// Writes the terms into the fields of the job's status that show them.
void ShowTerms(const State& state, const v1::JobSpec& spec, const Terms& terms, JobRecord& job);

inline Duration LengthOf(uint32_t time_limit) {
  return time_limit == kUnlimited ? sched::kUnlimitedLength : Minutes{time_limit};
}

v1::PreemptMode PreemptModeOf(const Settings& settings, const Partition& partition);

}  // namespace sluice::core
