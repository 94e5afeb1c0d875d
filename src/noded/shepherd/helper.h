// The one child at a time that a shepherd waits for: a hook, a login shell, the writer of a notice.
#pragma once

#include <sys/types.h>

#include <string>
#include <utility>
#include <vector>

#include "common/base/result.h"
#include "noded/shepherd/poller.h"
#include "noded/shepherd/reaper.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class Helper {
 public:
  // `wait` has to call Bury.
  Helper(const Plan& plan, Waiter wait) : plan_(plan), wait_(std::move(wait)) {}

  // Takes, and returns, the result of a fork.
  pid_t Is(pid_t pid) { return pid_ = pid; }
  bool over() const { return pid_ <= 0; }
  bool Await(Span patience) const;

  // Whether the dead child was the helper.
  bool Bury(const Death& death);

  Status RunHook(const Plan::Hook& hook, const std::vector<std::string>& variables);

 private:
  const Plan& plan_;
  const Waiter wait_;
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace sluice::node
