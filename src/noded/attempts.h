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
#include "noded/cgroup/containment.h"
#include "noded/enforcer.h"
#include "noded/event_loop.h"
#include "noded/launch/job_environment.h"
#include "noded/nursery.h"
#include "noded/owner_lookup.h"
#include "noded/spool/spool.h"
#include "sluice/node/shepherd.pb.h"
#include "sluice/v1/node_link.pb.h"

namespace sluice::node {

// An attempt that has a shepherd, and so may have processes.
struct HeldJob {
  struct Step {
    // The step's processes are beneath this one. The script's is the shepherd.
    pid_t reaper = 0;
    // By rank. Some may have ended.
    std::map<uint32_t, pid_t> tasks;
  };

  AttemptKey key;
  uid_t uid = 0;
  uint32_t cpus = 0;
  int64_t start_time = 0;
  // 0 until the shepherd has begun.
  pid_t shepherd = 0;
  // Empty if there is none. Step S is in its "step_S", and adopted logins are in "step_extern".
  std::string cgroup;
  // The running ones, with "batch".
  std::map<std::string, Step> steps;
  // Where there is no cgroup: the adopted processes, whose descendants are the job's too.
  std::vector<pid_t> adopted;
  bool ending = false;
};

class Attempts {
 public:
  struct Handlers {
    std::function<void(const v1::AttemptReport&)> report;
    std::function<void(const v1::StepReport&)> report_step;
    // Some attempt that HandOver was too early for may have its shepherd now.
    std::function<void()> on_change;
    // May be empty. True keeps the launch back, with nothing started, until Admit or
    // RefuseForStrays, which may be called from within.
    std::function<bool(const AttemptKey&, const v1::NodeOrder::Launch&)> hold;
  };

  // Takes over what an earlier daemon left in the spool.
  Attempts(EventLoop& loop, const Spool& spool, Nursery& nursery, Handlers handlers);

  // For the jobs that come from now on. Logs what is asked for and cannot be enforced.
  void Configure(const Containment& containment, const Site& site);

  // For an order that names an attempt. Repeating one does no harm.
  void Obey(const std::string& store_id, const v1::NodeOrder& order, const Site& site);

  // Whether the attempt has yet to arrive, or to get its shepherd.
  bool IsEarlyFor(const AttemptKey& key, const std::string& step) const;

  // Gives the attempt's shepherd a copy of the visitor's connection. `step_plan` is for a launch.
  Status HandOver(const AttemptKey& key, const Command::Visitor& visitor, const Fd& socket,
                  const std::optional<StepPlan>& step_plan);

  // For a launch that is being held. Each does nothing if the attempt was ended meanwhile.
  void Admit(const AttemptKey& key);
  void RefuseForStrays(const AttemptKey& key, const std::string& detail);

  // Reads the spool, so it is for occasional questions.
  std::vector<HeldJob> Held() const;

  // Puts a process under the job's limits, to end with the job, as does all that it starts from
  // then on. `done` is called once, and never from within.
  void AdoptProcess(const AttemptKey& key, pid_t pid, std::function<void(Result<Adoption>)> done);

  std::vector<v1::AttemptReport> Reports() const;
  std::vector<v1::StepReport> StepReports() const;
  bool AllClean() const;

 private:
  struct Attempt {
    Progress progress;
    // Held while the owner is looked up, with the commands that come meanwhile.
    std::optional<Plan> plan;
    // Set until Admit.
    std::optional<v1::JobSpec> held;
    std::vector<Command> early_commands;
    Fd shepherd;
    int revivals = 0;
    bool terminated = false;
    // Those that have ended, until they are forgotten.
    std::map<std::string, StepResult> steps;

    bool clean() const { return progress.phase() == Progress::CLEAN; }
  };

  void Adopt(const std::string& folder);
  void EndLeftover(const std::string& cgroup);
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
  Enforcer enforcer_;
  std::map<AttemptKey, Attempt> attempts_;
  // Steps that were ended while no shepherd was there to remember it.
  std::set<std::pair<AttemptKey, std::string>> barred_;
};

}  // namespace sluice::node
