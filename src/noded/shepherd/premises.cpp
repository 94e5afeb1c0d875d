#include "noded/shepherd/premises.h"

#include <unistd.h>

#include "noded/cgroup/files.h"
#include "noded/shepherd/container.h"
#include "noded/shepherd/keeper.h"

namespace sluice::node {
namespace {

constexpr std::chrono::seconds kSessionPatience{60};

}  // namespace

Status Premises::Furnish() {
  RETURN_IF_REFUSED(Container(plan_).Create(plan_.given()));
  if (!plan_.cgroup().empty()) cgroup::SetLabel(plan_.cgroup(), folder_);
  if (plan_.has_private_folders()) {
    RETURN_IF_REFUSED(helper_.RunHook(plan_.private_folders().init(), {}));
    RETURN_IF_REFUSED(private_folders_.Create(folder_, plan_));
  }
  open_ = true;
  return {};
}

Status Premises::OpenSession(const std::function<bool()>& ending) {
  if (plan_.session_program().empty() || ending()) return {};
  RETURN_IF_REFUSED(session_.Begin(plan_));
  wait_([&] { return session_.answer() || ending(); }, kSessionPatience);
  if (ending()) return {};
  if (!session_.answer()) return Failure("PAM did not answer in {} s", kSessionPatience.count());
  *plan_.mutable_session() = *session_.answer();
  if (plan_.session().open()) return {};
  return Failure("cannot open a PAM session for {}: {}", plan_.owner().name(),
                 plan_.session().refusal());
}

Adoption Premises::Adopt(pid_t pid) {
  const Status adopted =
      open_ ? logins_.Adopt(pid) : Failure("job {} is starting or ending", plan_.job_id());
  Adoption answer;
  answer.set_adopted(adopted.ok());
  if (adopted.ok()) {
    *answer.mutable_namespaces() = plan_.namespaces();
    answer.set_by_descent(plan_.cgroup().empty());
  } else {
    answer.set_refusal(adopted.refusal().message());
  }
  return answer;
}

Status Premises::Vacate() {
  session_.End();
  wait_([&] { return session_.over(); }, kHelperPatience);
  if (private_folders_.Release(plan_)) return {};
  if (helper_.Is(fork()) == 0) ExecRemoval(plan_);
  helper_.Await(kForever);
  if (private_folders_.Release(plan_)) return {};
  return Failure("cannot remove {}", plan_.private_folders().store());
}

}  // namespace sluice::node
