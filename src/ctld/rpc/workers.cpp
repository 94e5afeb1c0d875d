#include "ctld/rpc/workers.h"

#include <sys/resource.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace sluice::rpc {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kNiceness = 10;
constexpr std::chrono::milliseconds kInDemandFor{50};
// About as long as a page of history takes to make.
constexpr std::chrono::milliseconds kPause{7};

}  // namespace

// A thread is started when work would otherwise wait, since most sites never need most of them.
struct Workers::Pool {
  void Grow() {
    try {
      threads.emplace_back([this] { Work(); });
    } catch (const std::system_error&) {
      INVARIANT(!threads.empty());
    }
  }

  void Work() {
    // On Linux this concerns the one thread.
    if (ahead != nullptr) setpriority(PRIO_PROCESS, gettid(), kNiceness);
    while (const std::function<void()> work = Take()) {
      if (ahead != nullptr && Clock::now() < ahead->last_post.load() + kInDemandFor)
        std::this_thread::sleep_for(kPause);
      work();
    }
  }

  // Nothing once the pool is closed and empty.
  std::function<void()> Take() {
    std::unique_lock lock(mutex);
    ++idle;
    filled.wait(lock, [&] { return !open || !waiting.empty(); });
    --idle;
    if (waiting.empty()) return {};
    std::function<void()> work = std::move(waiting.front());
    waiting.pop_front();
    return work;
  }

  size_t most = 0;
  const Pool* ahead = nullptr;
  std::atomic<Clock::time_point> last_post;
  std::mutex mutex;
  std::condition_variable filled;
  std::deque<std::function<void()>> waiting;
  std::vector<std::thread> threads;
  size_t idle = 0;
  bool open = true;
};

Workers::Workers(size_t count, const Workers* ahead) : pool_(std::make_unique<Pool>()) {
  pool_->most = count;
  if (ahead != nullptr) pool_->ahead = ahead->pool_.get();
}

Workers::~Workers() { Drain(); }

void Workers::Post(std::function<void()> work) {
  std::unique_lock lock(pool_->mutex);
  if (!pool_->open) return;
  pool_->last_post = Clock::now();
  pool_->waiting.push_back(std::move(work));
  if (pool_->waiting.size() > pool_->idle && pool_->threads.size() < pool_->most) pool_->Grow();
  lock.unlock();
  pool_->filled.notify_one();
}

void Workers::Drain() {
  std::unique_lock lock(pool_->mutex);
  pool_->open = false;
  std::vector<std::thread> threads = std::exchange(pool_->threads, {});
  lock.unlock();
  pool_->filled.notify_all();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace sluice::rpc
