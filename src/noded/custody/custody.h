// The node's half of the reconciliation: which attempts it holds, from Launch until Forget, and
// what an order, a shepherd's word or a restart does to them. It does no I/O of its own, so the
// simulation runs it as it is.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "noded/custody/ground.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

class Custody {
 public:
  struct Handlers {
    std::function<void(const v1::AttemptReport&)> report;
    std::function<void(const v1::StepReport&)> report_step;
    // The answer of IsEarlyFor may have changed.
    std::function<void()> on_change;
  };

  // Takes over what an earlier daemon left in the spool.
  Custody(Ground& ground, Handlers handlers);

  // Repeating an order does no harm. True for a Launch that is new: the caller is to work out its
  // plan, in its own time, and then to call Start or Refuse.
  bool Obey(const AttemptKey& key, const v1::NodeOrder& order);

  // Each does nothing if the attempt was ended meanwhile.
  void Start(const AttemptKey& key, const Plan& plan);
  void Refuse(const AttemptKey& key, Progress::Fault fault, const std::string& detail);

  // Whether the attempt has yet to arrive, or to get its shepherd.
  bool IsEarlyFor(const AttemptKey& key, const std::string& step) const;
  // Null if the attempt has no shepherd, or the step may no longer start.
  ShepherdLine* LineTo(const AttemptKey& key, const std::string& step = "") const;

  // The attempts that may have processes, and for each whether it was told to end.
  std::map<AttemptKey, bool> Living() const;
  bool AllClean() const;

  std::vector<v1::AttemptReport> Reports() const;
  std::vector<v1::StepReport> StepReports() const;

 private:
  struct Attempt {
    Progress progress;
    // From Launch until Start, with the commands that come meanwhile.
    bool awaits_plan = false;
    std::vector<Command> early_commands;
    std::unique_ptr<ShepherdLine> shepherd;
    int revivals = 0;
    bool terminated = false;
    // It could not start on a full spool, and the spool is still full.
    bool awaits_room = false;
    // Those that have ended, until they are forgotten.
    std::map<std::string, StepResult> steps;

    bool clean() const { return progress.phase() == Progress::CLEAN; }
  };

  static v1::AttemptReport ReportOf(const AttemptKey& key, const Attempt& attempt);

  void Adopt(const std::string& folder);
  Status Spawn(const AttemptKey& key);
  void Attach(const AttemptKey& key, std::unique_ptr<ShepherdLine> shepherd);
  void Mourn(const AttemptKey& key);
  void TakeResult(const AttemptKey& key, const StepResult& result);
  bool AnswerEndStep(const AttemptKey& key, const std::string& step);
  void Revive(const AttemptKey& key);
  void Advance(const AttemptKey& key, const Progress& progress);
  void Abandon(const AttemptKey& key, Progress::Fault fault, const std::string& detail);
  void AwaitRoom(const AttemptKey& key);

  Ground& ground_;
  const Handlers handlers_;
  std::map<AttemptKey, Attempt> attempts_;
  // Steps that were ended while no shepherd was there to remember it.
  std::set<std::pair<AttemptKey, std::string>> barred_;
};

}  // namespace sluice::node
