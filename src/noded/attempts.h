// The attempts that a node holds, from Launch until Forget, and their shepherds.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "common/base/file.h"
#include "noded/event_loop.h"
#include "noded/launch/job_environment.h"
#include "noded/nursery.h"
#include "noded/owner_lookup.h"
#include "noded/spool/spool.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

class Attempts {
 public:
  struct Handlers {
    std::function<void(const v1::AttemptReport&)> report;
    std::function<void(const v1::StepReport&)> report_step;
    // Some attempt that HandOver was too early for may have its shepherd now.
    std::function<void()> on_change;
  };

  // Takes over what an earlier daemon left in the spool.
  Attempts(EventLoop& loop, const Spool& spool, Nursery& nursery, Handlers handlers);

  // For an order that names an attempt. Repeating one does no harm.
  void Obey(const std::string& store_id, const v1::NodeOrder& order, const Site& site);

  // Whether the attempt has yet to arrive, or to get its shepherd.
  bool IsEarlyFor(const AttemptKey& key, const std::string& step) const;

  // Gives the attempt's shepherd a copy of the visitor's connection. `step_plan` is for a launch.
  Status HandOver(const AttemptKey& key, const Command::Visitor& visitor, const Fd& socket,
                  const std::optional<StepPlan>& step_plan);

  std::vector<v1::AttemptReport> Reports() const;
  std::vector<v1::StepReport> StepReports() const;
  bool AllClean() const;

 private:
  struct Attempt {
    Progress progress;
    // Held while the owner is looked up, with the commands that come meanwhile.
    std::optional<Plan> plan;
    std::vector<Command> early_commands;
    Fd shepherd;
    int revivals = 0;
    // Those that have ended, until they are forgotten.
    std::map<std::string, StepResult> steps;

    bool clean() const { return progress.phase() == Progress::CLEAN; }
  };

  void Adopt(const std::string& folder);
  void Launch(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site);
  void Start(const AttemptKey& key, const Plan::Owner& owner);
  Status SpawnShepherd(const AttemptKey& key);
  void Attach(const AttemptKey& key, Fd shepherd);
  void Detach(Attempt& attempt);
  void Hear(const AttemptKey& key);
  void TakeResult(const AttemptKey& key, const StepResult& result);
  bool AnswerEndStep(const AttemptKey& key, const std::string& step);
  void Revive(const AttemptKey& key);
  void Advance(const AttemptKey& key, const Progress& progress);
  void Abandon(const AttemptKey& key, Progress::Fault fault, const std::string& detail);

  EventLoop& loop_;
  const Spool& spool_;
  Nursery& nursery_;
  const Handlers handlers_;
  OwnerLookup owners_;
  std::map<AttemptKey, Attempt> attempts_;
  // Steps that were ended while no shepherd was there to remember it.
  std::set<std::pair<AttemptKey, std::string>> barred_;
};

}  // namespace sluice::node
