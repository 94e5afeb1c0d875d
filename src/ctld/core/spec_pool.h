#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ctld/core/packed_spec.h"

namespace sluice::core {

// Gives equal requests that come close together one copy, since a long queue is mostly made by
// loops.
class SpecPool {
 public:
  std::shared_ptr<const PackedSpec> Share(const v1::JobSpec& spec);

  // Null if the bytes are not a request.
  std::shared_ptr<const PackedSpec> Parse(std::string_view bytes);

 private:
  std::weak_ptr<const PackedSpec>& SlotOf(std::string_view bytes);

  std::vector<std::weak_ptr<const PackedSpec>> slots_;
  // Kept for its buffers.
  v1::JobSpec parsed_;
};

}  // namespace sluice::core
