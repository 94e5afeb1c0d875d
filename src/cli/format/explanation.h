// What `sluice why` says of a job, for people and for programs.
#pragma once

#include <span>
#include <string>

#include "cli/format/job_row.h"
#include "sluice/v1/cluster.pb.h"
#include "sluice/v1/scheduling_service.pb.h"

namespace sluice::cli {

// A hostlist of the nodes whose states the sentences tell of; it may be empty.
std::string NodesOfInterest(const v1::Explanation& explanation);

// Sentences, each on a line. `nodes` are those of NodesOfInterest.
std::string ExplanationText(const v1::Explanation& explanation, std::span<const v1::Node> nodes,
                            const Display& display);

// One object, on one line.
std::string ExplanationJson(const v1::Explanation& explanation);

}  // namespace sluice::cli
