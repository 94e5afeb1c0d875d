// One run of a controller: the real core and the real tables, with the engine's and the committer's
// threads as events.
#pragma once

#include "ctld/store/database.h"
#include "tests/simulation/judge.h"

namespace sluice::simulation {

// What outlasts a controller.
struct Site {
  World& world;
  Judge& judge;
  std::string conf;
  std::unique_ptr<store::Database> database;
  uint64_t epoch = 0;
  Duration skew{0};
};

class Controller {
 public:
  using Action = std::function<void(core::State&)>;

  // Takes the lead. Another that lives on is deposed, and learns of it at its next commit.
  explicit Controller(Site& site);
  ~Controller() { Die(); }

  bool is_alive() const { return life_ != nullptr; }
  void Die();

  // `then` is the reply, which comes only if the change is committed.
  void Turn(const Action& action, Task then = {});

  void Accept(const std::shared_ptr<Stream>& stream);

 private:
  struct Batch {
    core::Changes changes;
    std::vector<std::pair<std::shared_ptr<Stream>, v1::NodeOrder>> orders;
    Task then;
  };

  void Hear(const std::shared_ptr<Stream>& stream, std::string& node,
            const v1::NodeMessage& message);
  Batch TakeBatch();
  void Commit();
  void CarryOut(Batch& batch);

  Site& site_;
  World& world_;
  const uint64_t epoch_;
  Life life_ = NewLife();
  // Of the one wake-up that is awaited.
  Life alarm_;
  std::unique_ptr<core::State> state_;
  std::vector<std::weak_ptr<Stream>> accepted_;
  std::map<std::string, std::shared_ptr<Stream>> attached_;
  std::vector<Batch> uncommitted_;
};

}  // namespace sluice::simulation
