#include "noded/shepherd/helper.h"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "noded/shepherd/children.h"

namespace sluice::node {

bool Helper::Await(Span patience) const {
  return wait_([&] { return over(); }, patience);
}

bool Helper::Bury(const Death& death) {
  if (death.pid != pid_) return false;
  pid_ = 0;
  status_ = death.status;
  return true;
}

Status Helper::RunHook(const Plan::Hook& hook, const std::vector<std::string>& variables) {
  for (const std::string& program : hook.programs()) {
    if (access(program.c_str(), X_OK) != 0) return SystemFailure(program);
    const pid_t pid = Is(fork());
    if (pid < 0) return SystemFailure(program);
    if (pid == 0) ExecHook(plan_, program, variables);
    if (!Await(OrForever(hook.timeout_seconds()))) {
      kill(-pid, SIGKILL);
      return Failure("{} did not finish in {} s", program, hook.timeout_seconds());
    }
    if (WIFSIGNALED(status_))
      return Failure("{} was killed by signal {}", program, WTERMSIG(status_));
    if (status_ != 0) return Failure("{} exited with {}", program, WEXITSTATUS(status_));
  }
  return {};
}

}  // namespace sluice::node
