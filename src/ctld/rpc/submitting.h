// What has to happen around the core when a request makes a job or changes its dependency.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ctld/core/submission.h"
#include "ctld/rpc/backend.h"

namespace sluice::rpc {

// Runs `run` once the jobs that the dependencies name, and that have left the queue, are at hand.
void PostDependent(Backend& backend, CallPtr call, std::vector<std::string> dependencies,
                   Engine::Task run);

// Looks up the owner, and has `submit` run in the core.
Status PostSubmission(Backend& backend, const Request& request, v1::SubmitRequest message,
                      std::function<void(Turn&, core::Submission)> submit);

}  // namespace sluice::rpc
