#include "tests/simulation/machine.h"

#include <sys/wait.h>

#include <ranges>

#include "common/base/strings.h"

namespace sluice::simulation {

using namespace std::chrono_literals;
using node::Progress;

class Machine::Shepherd {
 public:
  using Ear = std::shared_ptr<node::ShepherdLine::Listener>;

  Shepherd(Machine& machine, std::string folder)
      : machine_(machine),
        world_(machine.world_),
        folder_(std::move(folder)),
        plan_(machine.spool_.at(folder_).plan),
        attempt_(JobId{plan_.job_id()}, plan_.attempt()),
        released_(!plan_.await_release()),
        deadline_(plan_.deadline()) {
    Next(100ms, &Shepherd::Begin);
  }

  void Lend(const Ear& ear) { ear_ = ear; }

  void Take(const node::Command& command) {
    released_ |= command.has_release();
    ending_ |= command.has_terminate();
    if (command.has_deadline()) deadline_ = command.deadline();
    if (command.has_terminate()) machine_.judge_.ToldToEnd(attempt_);
  }

  void Die() {
    Publish(std::nullopt);
    machine_.shepherds_.erase(std::string(folder_));
  }

 private:
  void Next(Span within, void (Shepherd::*step)()) {
    world_.After(world_.UpTo(within), life_, [this, step] { (this->*step)(); });
  }

  void Save(Progress::Phase phase) {
    progress_.set_phase(phase);
    const auto record = machine_.spool_.find(folder_);
    if (record != machine_.spool_.end()) record->second.progress = progress_;
  }

  void Publish(const std::optional<Progress>& progress) {
    world_.After(5ms, [ear = ear_, progress] {
      if (const Ear listener = ear.lock()) (*listener)(progress);
    });
  }

  void Begin() {
    if (const std::optional<Progress> earlier = machine_.spool_.at(folder_).progress) {
      progress_ = *earlier;
      if (progress_.phase() < Progress::ENDED) progress_.set_fault(Progress::LOST);
      return progress_.phase() == Progress::CLEAN ? Die() : CleanUp();
    }
    Save(Progress::PREPARING);
    machine_.judge_.Occupied(attempt_, machine_.shares_.at(attempt_));
    Next(world_.OneIn(4) ? 4s : 50ms, &Shepherd::Prepared);
  }

  void Prepared() {
    if (world_.Mishap(60)) progress_.set_fault(Progress::PROLOG);
    if (ending_ || progress_.fault() != Progress::NO_FAULT) return CleanUp();
    if (plan_.await_release()) {
      Save(Progress::READY);
      Publish(progress_);
    }
    Watch();
  }

  void Watch() {
    if (!ending_ && deadline_ != 0 && ToUnix(machine_.Now()) >= deadline_) {
      ending_ = true;
      progress_.set_timed_out(true);
    }
    const auto [seconds, status] = SplitOnce(plan_.batch().script(), ':');
    if (!ending_ && released_ && plan_.has_batch() && !exits_at_) {
      machine_.judge_.ScriptStarted(attempt_);
      exits_at_ = world_.now() + Duration{ParseNumber<int>(seconds).value()};
    }
    const bool exits = exits_at_ && world_.now() >= *exits_at_;
    if (!exits && !ending_) return Next(2s, &Shepherd::Watch);
    if (exits_at_) {
      const int code = ParseNumber<int>(status.value()).value();
      if (exits) machine_.judge_.ScriptExited(attempt_, code);
      progress_.set_wait_status(exits ? W_EXITCODE(code, 0) : SIGTERM);
      progress_.set_end_time(ToUnix(machine_.Now()));
      Save(Progress::ENDED);
      if (world_.OneIn(2)) Publish(progress_);
    }
    CleanUp();
  }

  void CleanUp() {
    if (world_.Has(Bug::kCleanBeforeEmpty)) {
      Progress early = progress_;
      early.set_phase(Progress::CLEAN);
      Publish(early);
    }
    Next(world_.OneIn(4) ? 8s : 50ms, &Shepherd::Finish);
  }

  void Finish() {
    machine_.judge_.Emptied(attempt_, machine_.name_);
    Save(Progress::CLEAN);
    Publish(progress_);
    Die();
  }

  Machine& machine_;
  World& world_;
  const std::string folder_;
  const node::Plan plan_;
  const AttemptId attempt_;
  const Life life_ = NewLife();
  Ear::weak_type ear_;
  Progress progress_;
  bool released_;
  bool ending_ = false;
  int64_t deadline_;
  std::optional<Span> exits_at_;
};

class Machine::Line final : public node::ShepherdLine {
 public:
  explicit Line(const std::shared_ptr<Shepherd>& shepherd) : shepherd_(shepherd) {
    shepherd->Lend(ear_);
  }

  void Listen(Listener listener) override { *ear_ = std::move(listener); }
  bool Send(const node::Command& command, int /*enclosed*/) override {
    const std::shared_ptr<Shepherd> shepherd = shepherd_.lock();
    if (shepherd) shepherd->Take(command);
    return shepherd != nullptr;
  }

 private:
  const std::weak_ptr<Shepherd> shepherd_;
  const Shepherd::Ear ear_ = std::make_shared<Listener>();
};

node::Plan Machine::PlanFor(const node::AttemptKey& key, const v1::NodeOrder::Launch& launch) {
  shares_[{JobId{key.job_id}, key.number}] =
      *std::ranges::find(launch.job().status().shares(), name_, &v1::NodeShare::node);
  node::Plan plan;
  plan.set_store_id(key.store_id);
  plan.set_job_id(key.job_id);
  plan.set_attempt(key.number);
  plan.set_await_release(launch.await_release());
  plan.set_deadline(launch.deadline());
  if (launch.has_script()) plan.mutable_batch()->set_script(launch.job().spec().comment());
  return plan;
}

void Machine::KillAShepherd() {
  if (shepherds_.empty()) return;
  ++world_.tally["killed shepherd"];
  std::next(shepherds_.begin(), world_.Between(0, std::ssize(shepherds_) - 1))->second->Die();
}

void Machine::Reboot() {
  shepherds_.clear();
  for (const auto& [attempt, share] : shares_) judge_.Emptied(attempt, name_);
  std::erase_if(spool_, [&](const auto&) { return world_.OneIn(3); });
  for (auto& [folder, record] : spool_) {
    if (world_.OneIn(3)) record.progress.reset();
  }
  if (!world_.Has(Bug::kRebootKeepsIncarnation)) ++incarnation_;
  boot_time_ = ToUnix(Now());
}

std::vector<std::string> Machine::AttemptFolders() {
  const auto folders = std::views::keys(spool_);
  return {folders.begin(), folders.end()};
}

Status Machine::CreateRecord(const std::string& folder, const node::Plan& plan) {
  world_.tally["launch on a full spool"] += is_full ? 1 : 0;
  RETURN_IF_REFUSED(CheckRoom());
  if (!spool_.try_emplace(folder, node::Record{plan}).second) return Failure("{} exists", folder);
  return {};
}

Result<node::Record> Machine::ReadRecord(const std::string& folder) {
  const auto found = spool_.find(folder);
  if (found == spool_.end()) return Failure("{} is gone", folder);
  return found->second;
}

std::unique_ptr<node::ShepherdLine> Machine::Reach(const std::string& folder) {
  const auto found = shepherds_.find(folder);
  return found == shepherds_.end() ? nullptr : std::make_unique<Line>(found->second);
}

Result<std::unique_ptr<node::ShepherdLine>> Machine::Spawn(
    const std::string& folder, std::span<const node::Command> commands) {
  INVARIANT(!shepherds_.contains(folder));
  shepherds_[folder] = std::make_shared<Shepherd>(*this, folder);
  std::unique_ptr<node::ShepherdLine> line = Reach(folder);
  for (const node::Command& command : commands) line->Send(command, -1);
  return line;
}

}  // namespace sluice::simulation
