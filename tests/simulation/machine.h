// A node without its daemon: a spool in memory, and shepherds that are events. They keep the order
// of the real ones: what is saved before what is done, and what is published after.
#pragma once

#include "noded/custody/ground.h"
#include "tests/simulation/judge.h"

namespace sluice::simulation {

class Machine final : public node::Ground {
 public:
  Machine(World& world, Judge& judge, std::string name)
      : world_(world), judge_(judge), name_(std::move(name)) {}

  const std::string& name() const { return name_; }
  std::string incarnation() const { return fmt::to_string(incarnation_); }
  int64_t boot_time() const { return boot_time_; }

  // The job's comment is "SECONDS:STATUS", for how long its script runs and how it exits.
  node::Plan PlanFor(const node::AttemptKey& key, const v1::NodeOrder::Launch& launch);

  // Timers last as long as the daemon that set them.
  void ForgetDaemon() { daemon_ = NewLife(); }
  // Its job's processes run on.
  void KillAShepherd();
  // Nothing in the spool is synced, so any of it may be lost.
  void Reboot();

  bool is_full = false;
  Duration skew{0};

  std::vector<std::string> AttemptFolders() override;
  std::string FolderOf(const node::AttemptKey& key) override { return key.Name(); }
  Status CheckRoom() override { return is_full ? Status(Failure("the disk is full")) : Status(); }
  Status CreateRecord(const std::string& folder, const node::Plan& plan) override;
  Result<node::Record> ReadRecord(const std::string& folder) override;
  void RemoveFolder(const std::string& folder) override { spool_.erase(folder); }
  std::unique_ptr<node::ShepherdLine> Reach(const std::string& folder) override;
  Result<std::unique_ptr<node::ShepherdLine>> Spawn(
      const std::string& folder, std::span<const node::Command> commands) override;
  Time Now() override { return world_.Clock(skew); }
  void After(Span delay, Task task) override { world_.After(delay, daemon_, std::move(task)); }

 private:
  class Shepherd;
  class Line;

  World& world_;
  Judge& judge_;
  const std::string name_;
  int incarnation_ = 1;
  int64_t boot_time_ = 1;
  Life daemon_ = NewLife();
  std::map<std::string, node::Record> spool_;
  std::map<std::string, std::shared_ptr<Shepherd>> shepherds_;
  std::map<AttemptId, v1::NodeShare> shares_;
};

}  // namespace sluice::simulation
