#include "ctld/rpc/workers.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <boost/asio/post.hpp>
#include <boost/asio/thread_pool.hpp>
#include <chrono>
#include <mutex>
#include <shared_mutex>
#include <thread>

namespace sluice::rpc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kNiceness = 10;
constexpr std::chrono::milliseconds kInDemandFor{50};
// About as long as a page of history takes to make.
constexpr std::chrono::milliseconds kPause{7};

}  // namespace

struct Workers::Pool {
  explicit Pool(size_t count) : threads(count) {}

  boost::asio::thread_pool threads;
  std::shared_mutex mutex;
  bool open = true;
  std::atomic<Clock::time_point> last_post;
};

Workers::Workers(size_t count, const Workers* ahead)
    : pool_(std::make_unique<Pool>(count)), ahead_(ahead) {}

Workers::~Workers() { Drain(); }

void Workers::Post(std::function<void()> work) {
  const std::shared_lock lock(pool_->mutex);
  if (!pool_->open) return;
  pool_->last_post = Clock::now();
  boost::asio::post(pool_->threads, [this, work = std::move(work)] {
    if (ahead_ != nullptr) {
      // On Linux this concerns the one thread.
      setpriority(PRIO_PROCESS, gettid(), kNiceness);
      if (Clock::now() < ahead_->pool_->last_post.load() + kInDemandFor)
        std::this_thread::sleep_for(kPause);
    }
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
