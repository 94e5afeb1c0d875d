// The Jobs service.
#include "common/base/users.h"
#include "ctld/core/dependency.h"
#include "ctld/core/job_control.h"
#include "ctld/core/job_update.h"
#include "ctld/core/submission.h"
#include "ctld/rpc/job_reads.h"

namespace sluice::rpc {
namespace {

// A task whose dependency may name jobs that have left the queue.
struct DependentTask {
  CallPtr call;
  std::string dependency;
  Engine::Task run;
  core::Precedents precedents;
};

// Goes back and forth between the core and the store until the core lacks nothing.
void RunWithPrecedents(Backend& backend, const std::shared_ptr<DependentTask>& task) {
  backend.engine.Post([&backend, task](Turn& turn) {
    core::State& state = turn.state();
    std::vector<JobId> missing = core::MissingPrecedents(state, task->dependency);
    std::erase_if(missing, [&](JobId id) { return task->precedents.contains(id); });
    if (missing.empty()) {
      state.precedents = std::move(task->precedents);
      task->run(turn);
      state.precedents.clear();
      return;
    }
    ThenRead(backend, turn, task->call, [&backend, task, missing]() -> Status {
      for (const JobId id : missing) {
        ASSIGN_OR_RETURN(task->precedents[id], backend.store.ReadFate(id));
      }
      RunWithPrecedents(backend, task);
      return {};
    });
  });
}

void PostDependent(Backend& backend, CallPtr call, std::string dependency, Engine::Task run) {
  RunWithPrecedents(backend, std::make_shared<DependentTask>(DependentTask{
                                 std::move(call), std::move(dependency), std::move(run)}));
}

Result<core::Caller> OwnerOf(Backend& backend, const core::Caller& caller,
                             const v1::JobSpec& spec) {
  Identity owner{spec.has_uid() ? spec.uid() : caller.uid,
                 spec.has_gid() ? spec.gid() : caller.gid};
  if (owner.uid == caller.uid && owner.gid == caller.gid) return caller;
  if (caller.uid != 0) {
    return Refusal(owner.uid != caller.uid ? Error::kInvalidUser : Error::kInvalidGroup)
        .Hint("only root may submit as another user or group");
  }
  const std::optional<User> user = FindUser(owner.uid);
  if (!user) return Refusal(Error::kInvalidUser).Hint("no user has the id {}", owner.uid);
  if (!spec.has_gid()) owner.gid = user->gid;
  return backend.directory.Find(owner);
}

template <auto kFunction>
Status ServeSubmission(Backend& backend, Request& request) {
  core::Submission submission;
  ASSIGN_OR_RETURN(submission.request, request.Parse<v1::SubmitRequest>());
  ASSIGN_OR_RETURN(submission.owner, OwnerOf(backend, request.caller, submission.request.spec()));
  RETURN_IF_REFUSED(backend.store.CheckRoom());
  submission.script_hash = Digest(submission.request.script().text());
  submission.environment_hash = Digest(submission.request.script().environment());
  std::string dependency = submission.request.spec().dependency();
  PostDependent(backend, request.call, std::move(dependency),
                [request, submission = std::move(submission)](Turn& turn) mutable {
                  Answer(turn, request.call,
                         kFunction(turn.state(), request.caller, std::move(submission)));
                });
  return {};
}

Status ServeUpdate(Backend& backend, Request& request) {
  ASSIGN_OR_RETURN(const auto update, request.Parse<v1::UpdateJobsRequest>());
  PostDependent(
      backend, request.call, update.changes().dependency(), [request, update](Turn& turn) {
        Answer(turn, request.call, core::UpdateJobs(turn.state(), request.caller, update));
      });
  return {};
}

constexpr Method kMethods[] = {
    {"/sluice.v1.Jobs/Submit", &ServeSubmission<&core::Submit>},
    {"/sluice.v1.Jobs/Estimate", &ServeSubmission<&core::Estimate>},
    {"/sluice.v1.Jobs/List", &ServeList},
    {"/sluice.v1.Jobs/History", &ServeHistory},
    {"/sluice.v1.Jobs/GetScript", &ServeGetScript},
    {"/sluice.v1.Jobs/Wait", &ServeWait},
    {"/sluice.v1.Jobs/Signal", &InCore<&core::SignalJobs>},
    {"/sluice.v1.Jobs/Update", &ServeUpdate},
    {"/sluice.v1.Jobs/Hold", &InCore<&core::HoldJobs>},
    {"/sluice.v1.Jobs/Release", &InCore<&core::ReleaseJobs>},
    {"/sluice.v1.Jobs/Requeue", &InCore<&core::RequeueJobs>},
    {"/sluice.v1.Jobs/Suspend", &InCore<&core::SuspendJobs>},
    {"/sluice.v1.Jobs/Resume", &InCore<&core::ResumeJobs>},
    {"/sluice.v1.Jobs/Top", &InCore<&core::TopJobs>},
    {"/sluice.v1.Jobs/Boost", &InCore<&core::BoostJobs>},
    {"/sluice.v1.Jobs/Notify", &InCore<&core::NotifyJobs>},
};

}  // namespace

std::span<const Method> JobMethods() { return kMethods; }

}  // namespace sluice::rpc
