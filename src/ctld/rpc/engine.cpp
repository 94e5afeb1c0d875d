#include "ctld/rpc/engine.h"

#include "common/daemon/log.h"
#include "ctld/core/configure.h"
#include "ctld/core/controller_prolog.h"
#include "ctld/core/cycle.h"

namespace sluice::rpc {
namespace {

// A few milliseconds' worth, in looks at a node or a job.
constexpr uint64_t kSlice = 20'000;
// Bounds how late a timer is after the clock was set.
constexpr Duration kLongestSleep{10};
constexpr Duration kPauseBetweenReloads{1};
constexpr std::chrono::milliseconds kTimeForReads{2};

Result<std::unique_ptr<core::State>> LoadState(Config config, store::Store& store,
                                               uid_t slurm_uid) {
  const Time now = WallClock();
  const Duration age = config.settings.min_job_age;
  ASSIGN_OR_RETURN(core::Snapshot snapshot,
                   store.Load(age == Duration{0} ? Time{} : now - age, now));
  return core::Restore(std::move(config), std::move(snapshot), slurm_uid, now);
}

}  // namespace

Result<std::unique_ptr<Engine>> Engine::Start(Config config, store::Store& store, uid_t slurm_uid,
                                              OnBroken on_broken) {
  ASSIGN_OR_RETURN(auto state, LoadState(std::move(config), store, slurm_uid));
  log::Info("the store has {} unfinished jobs", state->unfinished_jobs);
  return std::make_unique<Engine>(std::move(state), store, std::move(on_broken));
}

Engine::Engine(std::unique_ptr<core::State> state, store::Store& store, OnBroken on_broken)
    : store_(store),
      on_broken_(std::move(on_broken)),
      errands_([this](JobId job, uint32_t attempt, const Status& outcome) {
        Post([=](Turn& turn) { core::ControllerPrologEnded(turn.state(), job, attempt, outcome); });
      }),
      turn_(std::move(state), {mailer_, errands_, feed_}),
      committer_(std::make_unique<Committer>(
          store, [this] { Post([](Turn&) {}); },
          std::bind_front(&Statistics::NoteCommit, &statistics_))) {}

void Engine::Stop() {
  tasks_.Close();
  if (!thread_.joinable()) return;
  thread_.join();
  feed_.Close();
  errands_.Stop();
}

std::chrono::nanoseconds Engine::Patience() {
  if (core::HasWork(turn_.state()) || !turn_.reads().empty()) return {};
  return std::min(core::NextWake(turn_.state()), WallClock() + kLongestSleep) -
         std::chrono::system_clock::now();
}

void Engine::Run() {
  // What the restored state has to do must not wait for the first request.
  Post([](Turn&) {});
  while (const std::optional<std::vector<Task>> tasks = tasks_.Take(Patience())) {
    if (committer_->failed() && on_broken_) Reload();
    core::Advance(turn_.state(), WallClock());
    for (const Task& task : *tasks) task(turn_);
    Schedule();
    Read();
    book_ = turn_.state().book;
    committer_->Submit(turn_.TakeBatch());
  }
  committer_.reset();
  turn_.HangUp();
  turn_.reads() = {};
}

void Engine::Read() {
  const auto until = std::chrono::steady_clock::now() + kTimeForReads;
  while (!turn_.reads().empty()) {
    turn_.reads().Take()(turn_);
    if (std::chrono::steady_clock::now() >= until) return;
  }
}

void Engine::Schedule() {
  core::State& state = turn_.state();
  const bool had_work = core::HasWork(state);
  const auto start = std::chrono::steady_clock::now();
  core::Schedule(state, kSlice);
  if (!had_work) return;
  pass_length_ += std::chrono::steady_clock::now() - start;
  if (!state.planner->HasWork()) statistics_.NotePass(state, std::exchange(pass_length_, {}));
}

void Engine::Reload() {
  committer_->AwaitIdle();
  turn_.HangUp();
  std::this_thread::sleep_until(last_reload_ + kPauseBetweenReloads);
  last_reload_ = std::chrono::steady_clock::now();
  auto state = LoadState(*turn_.state().config, store_, turn_.state().slurm_uid);
  if (!state.ok()) {
    log::Error("the store cannot be read: {}", state.refusal().ToString());
    return std::exchange(on_broken_, {})(std::move(state).refusal());
  }
  committer_->Recover();
  turn_.Replace(*std::move(state));
}

}  // namespace sluice::rpc
