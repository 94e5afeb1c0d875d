// What a job has on a node from before its first process until after its last: its cgroup, its
// private folders and its PAM session.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <utility>

#include "common/base/result.h"
#include "noded/shepherd/helper.h"
#include "noded/shepherd/logins.h"
#include "noded/shepherd/poller.h"
#include "noded/shepherd/private_folders.h"
#include "noded/shepherd/session.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class Premises {
 public:
  // What the job's processes need in order to enter is put in `plan`. `wait` has to call Watch.
  Premises(const std::string& folder, Plan& plan, Helper& helper, Waiter wait)
      : folder_(folder), plan_(plan), helper_(helper), wait_(std::move(wait)) {}

  // The cgroup and the folders.
  Status Furnish();

  // As Session::Begin requires. Succeeds if there is to be none, or once `ending` holds. After a
  // refusal by PAM itself, the plan has a session that is not open.
  Status OpenSession(const std::function<bool()>& ending);

  // Refuses before Furnish and after Close.
  Adoption Adopt(pid_t pid);
  void Close() { open_ = false; }
  Logins& logins() { return logins_; }

  // Ends the session and removes the folders. Requires that no process is left.
  Status Vacate();

  void Watch(Poller& poller) { session_.Watch(poller); }

 private:
  const std::string& folder_;
  Plan& plan_;
  Helper& helper_;
  const Waiter wait_;
  Logins logins_{plan_};
  PrivateFolders private_folders_;
  Session session_;
  bool open_ = false;
};

}  // namespace sluice::node
