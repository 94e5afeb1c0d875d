#include "ctld/rpc/workers.h"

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

Workers::Workers(size_t count) : pool_(std::make_unique<Pool>(count)) {}

Workers::~Workers() { Drain(); }

void Workers::Post(std::function<void()> work) {
  const std::shared_lock lock(pool_->mutex);
  if (pool_->open) boost::asio::post(pool_->threads, std::move(work));
}

void Workers::Drain() {
  {
    const std::lock_guard lock(pool_->mutex);
    pool_->open = false;
  }
  pool_->threads.join();
}

}  // namespace sluice::rpc
