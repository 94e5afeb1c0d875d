// The attempts that a node holds: their Custody on the real machine, with their plans and visitors.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/base/file.h"
#include "noded/cgroup/containment.h"
#include "noded/custody/custody.h"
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
  bool IsEarlyFor(const AttemptKey& key, const std::string& step) const {
    return custody_.IsEarlyFor(key, step);
  }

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

  std::vector<v1::AttemptReport> Reports() const { return custody_.Reports(); }
  std::vector<v1::StepReport> StepReports() const { return custody_.StepReports(); }
  bool AllClean() const { return custody_.AllClean(); }

 private:
  // A launch until Admit.
  struct Waiting {
    Plan plan;
    v1::JobSpec spec;
  };

  void EndLeftover(const std::string& cgroup);
  void Launch(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site);

  EventLoop& loop_;
  const Spool& spool_;
  Nursery& nursery_;
  const Handlers handlers_;
  OwnerLookup owners_;
  Enforcer enforcer_;
  const std::unique_ptr<Ground> ground_;
  Custody custody_;
  std::map<AttemptKey, Waiting> waiting_;
};

}  // namespace sluice::node
