#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "sluice/v1/job.pb.h"

namespace sluice::core {

// Gives equal requests that come close together one copy. A request is half of a job's memory, and
// a long queue is mostly made by loops.
class SpecPool {
 public:
  std::shared_ptr<const v1::JobSpec> Share(v1::JobSpec spec);

  // Null if the bytes are not a request.
  std::shared_ptr<const v1::JobSpec> Parse(std::string_view bytes);

 private:
  struct Slot {
    std::string bytes;
    std::weak_ptr<const v1::JobSpec> spec;
  };

  std::shared_ptr<const v1::JobSpec> Find(std::string_view bytes);
  void Note(std::string_view bytes, const std::shared_ptr<const v1::JobSpec>& spec);
  Slot& SlotOf(std::string_view bytes);

  std::vector<Slot> slots_;
};

}  // namespace sluice::core
