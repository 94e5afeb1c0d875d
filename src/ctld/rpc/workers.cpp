#include "ctld/rpc/workers.h"

#include <sys/resource.h>
#include <unistd.h>

#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <mutex>
#include <shared_mutex>

namespace sluice::rpc {

struct Workers::Pool {
  explicit Pool(size_t count) : threads(count) {}

  boost::asio::thread_pool threads;
  std::shared_mutex mutex;
  bool open = true;
};

Workers::Workers(size_t count, int niceness)
    : pool_(std::make_unique<Pool>(count)), niceness_(niceness) {}

Workers::~Workers() { Drain(); }

void Workers::Post(std::function<void()> work) {
  const std::shared_lock lock(pool_->mutex);
  if (!pool_->open) return;
  boost::asio::post(pool_->threads, [this, work = std::move(work)] {
    // On Linux this concerns the one thread.
    if (niceness_ > 0) setpriority(PRIO_PROCESS, gettid(), niceness_);
    work();
  });
}

void Workers::Drain() {
  {
    const std::lock_guard lock(pool_->mutex);
    pool_->open = false;
  }
  pool_->threads.join();
}

}  // namespace sluice::rpc
