#pragma once

#include "ctld/core/state.h"

namespace sluice::core {

enum class Occasion : uint8_t { kSubmission, kUpdate };

// Decides whether a request can be accepted from `caller`: some nodes of a
// partition that its owner may use could hold it. A request that only breaks a partition's limit is
// accepted, unless EnforcePartLimits says otherwise.
//
// Writes the partitions and the terms into the status of `job`. It may put an alternate partition
// into `spec`, and adds to `hints` what the caller would want to know.
Status Admit(const State& state, const Caller& caller, Occasion occasion, v1::JobSpec& spec,
             JobRecord& job, std::vector<std::string>& hints);

// Whether each field makes sense by itself. Admit relies on it.
Status CheckFields(const v1::JobSpec& spec);

}  // namespace sluice::core
