// NodeName lines for a node that slurm.conf does not have.
#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice::node {

struct Detected {
  std::string hostname;
  v1::Hardware hardware;
  std::string gres;
};

// "CPUs=8 Boards=1 ... ThreadsPerCore=2".
std::string ProcessorWords(const v1::Hardware& hardware);

// For -Z: what was detected, overruled by the `words` of --conf. Sets `name` if it is empty.
Result<std::string> JoiningLine(const Detected& detected, const std::string& words,
                                std::string& name);

// For a node as the controller describes it, on this host.
Result<std::string> LineOf(const v1::Node& node, std::string_view hostname);

}  // namespace sluice::node
