// The ways in which a job could run: its partitions, and the nodes that it may have in each.
#pragma once

#include <string>
#include <vector>

#include "ctld/core/terms.h"

namespace sluice::core {

struct Option {
  sched::Shape shape;
  // Taken if it is free now, and never waited for.
  bool opportunistic = false;
  // It is open from and until these times, if it is in a reservation.
  Time from;
  Time until = sched::kNever;
};

// The partitions that `spec.partition` names, or the default one.
Result<std::vector<const Partition*>> PartitionsOf(const State& state, const v1::JobSpec& spec);

// Best first. `waited` is how long the job has been eligible, after which --switches gives way.
Result<std::vector<Option>> OptionsOf(const State& state, const v1::JobSpec& spec,
                                      const Terms& terms, Duration waited);

// The pending reason for a refusal by CheckAccess, ResolveTerms or OptionsOf.
std::string_view ReasonFor(const Refusal& refusal);

// For how long --switches is insisted on.
Duration SwitchWait(const Settings& settings, const v1::JobSpec& spec);

// Whether the job's owner may submit to the partition from the job's host.
Status CheckAccess(const State& state, const v1::JobSpec& spec, const Partition& partition);
bool AllowsGroups(const Partition& partition, const std::vector<std::string>& groups);

}  // namespace sluice::core
