#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <thread>

#include "ctld/rpc/errand_runner.h"
#include "ctld/rpc/job_feed.h"
#include "ctld/rpc/mailer.h"
#include "ctld/rpc/statistics.h"
#include "ctld/rpc/turn.h"

namespace sluice::rpc {

// The core's thread. Each turn it advances the clock, runs the tasks that have come and a slice of
// the scheduler's pass, and hands what changed to the committer. After a failed commit it starts
// again from the store; if that cannot be read, it calls `on_broken`, and refuses all from then on.
class Engine {
 public:
  using Task = std::function<void(Turn&)>;
  using OnBroken = std::function<void(Refusal)>;

  static Result<std::unique_ptr<Engine>> Start(Config config, store::Store& store, uid_t slurm_uid,
                                               OnBroken on_broken);

  Engine(std::unique_ptr<core::State> state, store::Store& store, OnBroken on_broken);
  ~Engine() { Stop(); }

  // Dropped after Stop.
  void Post(Task task) { tasks_.Put(std::move(task)); }

  // For any thread. A change is in it before its reply goes out.
  std::shared_ptr<const accounts::Book> book() const { return book_; }

  JobFeed& feed() { return feed_; }
  Statistics& statistics() { return statistics_; }

  // Returns when the tasks posted so far are done and on disk.
  void Stop();

 private:
  void Run();
  std::chrono::nanoseconds Patience();
  void Read();
  void Schedule();
  void Reload();

  store::Store& store_;
  // Empty once it has been called.
  OnBroken on_broken_;
  Mailer mailer_;
  ErrandRunner errands_;
  JobFeed feed_{store_};
  Statistics statistics_;
  // What the pass that is under way has taken so far.
  std::chrono::nanoseconds pass_length_{0};
  Turn turn_;
  std::atomic<std::shared_ptr<const accounts::Book>> book_{turn_.state().book};
  Mailbox<Task> tasks_;
  std::unique_ptr<Committer> committer_;
  std::chrono::steady_clock::time_point last_reload_;
  std::thread thread_{[this] { Run(); }};
};

}  // namespace sluice::rpc
