#pragma once

#include <functional>
#include <memory>

namespace sluice::rpc {

// Threads for work that may block: on munged, a directory server, the disk or another program.
class Workers {
 public:
  // With `ahead`, they run at a low priority, and pause before each piece of work while those are
  // in demand. The pause also slows the command that reads their output, which may share the host.
  // They must not post to other workers, whose threads would inherit that priority.
  explicit Workers(size_t count, const Workers* ahead = nullptr);
  ~Workers();

  void Post(std::function<void()> work);

  // Finishes the work that has been posted, and drops any that comes later.
  void Drain();

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace sluice::rpc
