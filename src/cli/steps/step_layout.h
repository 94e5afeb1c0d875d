// Where the tasks of a step are, through all its components.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/base/result.h"
#include "sluice/v1/step_service.pb.h"

namespace sluice::cli {

struct StepLayout {
  struct Component {
    uint32_t job_id = 0;
    v1::Step step;
    uint32_t first_rank = 0;
    uint32_t first_part = 0;
  };

  // What one node has of one component. Parts are in the order of NodeLinks.
  struct Part {
    std::string node;
    uint32_t component = 0;
    std::vector<uint32_t> ranks;
  };

  // Reads the tickets, of which there is at least one.
  static Result<StepLayout> Of(std::span<const v1::Access> accesses);

  const std::string& step_id() const { return components.front().step.id(); }
  // "JOB.STEP".
  std::string Name() const;
  std::string Hostlist() const;

  std::vector<Component> components;
  std::vector<Part> parts;
  uint32_t tasks = 0;
};

}  // namespace sluice::cli
