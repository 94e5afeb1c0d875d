#pragma once

#include <functional>
#include <memory>

namespace sluice::rpc {

// Threads for work that may block: on munged, a directory server, the disk or another program.
class Workers {
 public:
  // A `niceness` above 0 has them give way to the other threads.
  explicit Workers(size_t count, int niceness = 0);
  ~Workers();

  void Post(std::function<void()> work);

  // Finishes the work that has been posted, and drops any that comes later.
  void Drain();

 private:
  struct Pool;
  std::unique_ptr<Pool> pool_;
  int niceness_;
};

}  // namespace sluice::rpc
