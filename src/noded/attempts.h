// The attempts that a node holds, from Launch until Forget, and their shepherds.
#pragma once

#include <functional>
#include <map>
#include <optional>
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
  using Reporter = std::function<void(const v1::AttemptReport&)>;

  // Takes over what an earlier daemon left in the spool.
  Attempts(EventLoop& loop, const Spool& spool, Nursery& nursery, Reporter report);

  // For an order that names an attempt. Repeating one does no harm.
  void Obey(const std::string& store_id, const v1::NodeOrder& order, const Site& site);

  std::vector<v1::AttemptReport> Reports() const;
  bool AllClean() const;

 private:
  struct Attempt {
    Progress progress;
    // Held while the owner is looked up, with the commands that come meanwhile.
    std::optional<Plan> plan;
    std::vector<Command> early_commands;
    Fd shepherd;
    int revivals = 0;

    bool clean() const { return progress.phase() == Progress::CLEAN; }
  };

  void Adopt(const std::string& folder);
  void Launch(const AttemptKey& key, const v1::NodeOrder::Launch& launch, const Site& site);
  void Start(const AttemptKey& key, const Plan::Owner& owner);
  Status SpawnShepherd(const AttemptKey& key);
  void Attach(const AttemptKey& key, Fd shepherd);
  void Detach(Attempt& attempt);
  void Hear(const AttemptKey& key);
  void Revive(const AttemptKey& key);
  void Advance(const AttemptKey& key, const Progress& progress);
  void Abandon(const AttemptKey& key, Progress::Fault fault, const std::string& detail);

  EventLoop& loop_;
  const Spool& spool_;
  Nursery& nursery_;
  const Reporter report_;
  OwnerLookup owners_;
  std::map<AttemptKey, Attempt> attempts_;
};

}  // namespace sluice::node
