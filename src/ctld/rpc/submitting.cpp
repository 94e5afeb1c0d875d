#include "ctld/rpc/submitting.h"

#include "common/base/users.h"
#include "ctld/core/dependency.h"
#include "ctld/core/het_job.h"
#include "ctld/rpc/filtering.h"

namespace sluice::rpc {
namespace {

// A task whose dependency may name jobs that have left the queue.
struct DependentTask {
  CallPtr call;
  std::vector<std::string> dependencies;
  Engine::Task run;
  core::Precedents precedents;
};

// Goes back and forth between the core and the store until the core lacks nothing.
void RunWithPrecedents(Backend& backend, const std::shared_ptr<DependentTask>& task) {
  backend.engine.Post([&backend, task](Turn& turn) {
    core::State& state = turn.state();
    std::vector<JobId> missing;
    for (const std::string& dependency : task->dependencies)
      std::ranges::copy(core::MissingPrecedents(state, dependency), std::back_inserter(missing));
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

// A series of jobs mostly has one script and one environment, and hashing them anew would be a
// quarter of what a submission costs.
class LatestDigest {
 public:
  std::string Of(const std::string& text) {
    constexpr size_t kLongest = 64 << 10;
    if (text.size() > kLongest) return Digest(text);
    if (digest_.empty() || text != text_) digest_ = Digest(text_ = text);
    return digest_;
  }

 private:
  std::string text_;
  std::string digest_;
};

void PostFiltered(Backend& backend, const CallPtr& call,
                  const std::function<void(Turn&, core::Submission)>& submit,
                  core::Submission submission) {
  const v1::SubmitRequest& asked = submission.request;
  thread_local LatestDigest scripts;
  thread_local LatestDigest environments;
  submission.script_hash = scripts.Of(asked.script().text());
  submission.environment_hash = environments.Of(asked.script().environment());
  std::vector<std::string> dependencies = {asked.spec().dependency()};
  for (const v1::JobSpec& spec : asked.more_components()) dependencies.push_back(spec.dependency());
  PostDependent(backend, call, std::move(dependencies),
                [submit, submission = std::move(submission)](Turn& turn) mutable {
                  submit(turn, std::move(submission));
                });
}

}  // namespace

void PostDependent(Backend& backend, CallPtr call, std::vector<std::string> dependencies,
                   Engine::Task run) {
  RunWithPrecedents(backend, std::make_shared<DependentTask>(DependentTask{
                                 std::move(call), std::move(dependencies), std::move(run)}));
}

Status PostSubmission(Backend& backend, const Request& request, v1::SubmitRequest message,
                      std::function<void(Turn&, core::Submission)> submit) {
  core::Submission submission{std::move(message)};
  const v1::SubmitRequest& asked = submission.request;
  ASSIGN_OR_RETURN(submission.owner, OwnerOf(backend, request.caller, asked.spec()));
  RETURN_IF_REFUSED(backend.store.CheckRoom());
  if (asked.more_components_size() >= core::kMaxComponents) {
    return Refusal(Error::kInvalidRequest)
        .Hint("a heterogeneous job has at most {} components", core::kMaxComponents);
  }
  backend.filtering.Submit(
      backend, request, std::move(submission),
      std::bind_front(&PostFiltered, std::ref(backend), request.call, std::move(submit)));
  return {};
}

}  // namespace sluice::rpc
