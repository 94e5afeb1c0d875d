// A job's PAM session, which a program of its own keeps open.
#pragma once

#include <optional>

#include "common/base/file.h"
#include "common/base/result.h"
#include "noded/shepherd/poller.h"
#include "sluice/node/shepherd.pb.h"

namespace sluice::node {

class Session {
 public:
  // Requires that this process is no subreaper yet, or the program would pass for the job's.
  Status Begin(const Plan& plan);
  // Absent until the program has said, or died.
  const std::optional<PamSession>& answer() const { return answer_; }

  void End();
  bool over() const { return !socket_.valid(); }

  void Watch(Poller& poller);

 private:
  Fd socket_;
  std::optional<PamSession> answer_;
};

}  // namespace sluice::node
