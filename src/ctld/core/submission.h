#pragma once

#include <string>

#include "ctld/core/site_terms.h"
#include "ctld/core/state.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::core {

struct Submission {
  v1::SubmitRequest request;
  // The caller, or for root the user named in the request.
  Caller owner;
  std::string script_hash;
  std::string environment_hash;
  // From the submit filter, if there is one: terms for each component, and words for the user.
  std::vector<SiteTerms> site_terms;
  std::vector<std::string> messages;
};

size_t MaxScriptSize(const Settings& settings);

Result<v1::SubmitReply> Submit(State& state, const Caller& caller, Submission submission);

// Changes nothing that is stored.
Result<v1::EstimateReply> Estimate(State& state, const Caller& caller, Submission submission);

}  // namespace sluice::core
