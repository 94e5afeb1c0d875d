#include "ctld/core/step_creation.h"

#include <algorithm>
#include <set>

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/het_job.h"
#include "ctld/core/step_layout.h"
#include "ctld/core/step_lifecycle.h"
#include "ctld/core/tickets.h"

namespace sluice::core {
namespace {

constexpr size_t kMaxRequestId = 64;
constexpr size_t kMaxText = 4096;
constexpr size_t kStepsNamed = 3;
constexpr const char* kInteractive = "interactive";

// By Heed.
struct Lack {
  Error error;
  std::string_view what;
  std::string_view remedy;
};
constexpr Lack kLacks[] = {
    {Error::kTooManyCpus, "CPUs",
     "with --exact a step takes only the CPUs of its tasks, and with --overlap it shares them"},
    {Error::kInvalidGres, "generic resources",
     "with --gres=none or --gres=gpu:1 a step takes fewer, and with --overlap it shares them"},
    {Error::kInvalidMemory, "memory",
     "with --mem or --mem-per-cpu a step takes less, and with --overlap it shares it"},
};

struct Draft {
  Job* job = nullptr;
  const StepComponent* component = nullptr;
  StepRequest request;
  std::vector<v1::NodeShare> shares;
};

Result<Job*> FindHost(State& state, const Caller& caller, uint32_t id) {
  Job* job = state.FindJob(JobId{id});
  if (job == nullptr) return Refusal(Error::kInvalidJobId);
  if (caller.uid != job->spec->uid() && caller.uid != 0) return Refusal(Error::kAccessDenied);
  if (job->IsPending()) return Refusal(Error::kJobPending);
  if (job->HasEnded()) return Refusal(Error::kJobCompleting);
  return job;
}

Result<std::vector<Draft>> DraftsOf(State& state, const Caller& caller,
                                    const v1::CreateStepRequest& request) {
  if (request.components().empty() || request.request_id().size() > kMaxRequestId) {
    return Refusal(Error::kInvalidRequest)
        .Hint("a step names a job, and its request id has at most {} bytes", kMaxRequestId);
  }
  std::vector<Draft> drafts;
  for (const StepComponent& component : request.components()) {
    ASSIGN_OR_RETURN(Job* const job, FindHost(state, caller, component.job_id()));
    if (std::ranges::any_of(drafts, [&](const Draft& other) {
          return other.job == job || LeaderOf(*other.job) != LeaderOf(*job);
        })) {
      return Refusal(Error::kInvalidRequest)
          .Hint("a step's components are in different components of one heterogeneous job");
    }
    drafts.push_back({job, &component});
  }
  return drafts;
}

// The step that an earlier call with this request id has made.
std::optional<std::string> MadeBefore(const Job& job, const std::string& request_id) {
  for (const auto& [id, notes] : job.notes.run().steps()) {
    if (!request_id.empty() && notes.request_id() == request_id) return id;
  }
  return std::nullopt;
}

std::string Holdings(const v1::Step& step) {
  std::vector<std::string> items = {fmt::format("{} CPUs", TresCount(step.tres(), "cpu"))};
  if (const int64_t memory = TresCount(step.tres(), "mem"); memory > 0)
    items.push_back(fmt::format("{}M", memory));
  std::map<std::string_view, int64_t> gres;
  for (const v1::NodeShare& share : step.shares()) {
    for (const v1::GresShare& held : share.gres()) gres[held.name()] += held.count();
  }
  for (const auto& [name, count] : gres) items.push_back(fmt::format("{}:{}", name, count));
  return Join(items, ", ");
}

void SayWhy(const State& state, const Draft& draft, v1::CreateStepReply& reply) {
  const Job& job = *draft.job;
  if (job.IsSuspended()) return reply.add_waiting(fmt::format("job {} is suspended", job.id));
  const StepRequest& step = draft.request;
  std::set<std::string_view> wanted;
  for (const int position : step.fewest_nodes ? step.required : step.candidates)
    wanted.insert(job.status.shares(position).node());
  std::vector<std::string> holders;
  size_t count = 0;
  for (const v1::Step& other : job.status.steps()) {
    const auto in_the_way = [&](const v1::NodeShare& s) { return wanted.contains(s.node()); };
    if (std::ranges::none_of(other.shares(), in_the_way) ||
        job.notes.run().steps().at(other.id()).overlaps() || ++count > kStepsNamed) {
      continue;
    }
    holders.push_back(fmt::format("step {}.{} ({}) holds {} on {}", job.id, other.id(),
                                  other.name(), Holdings(other), other.nodes()));
  }
  if (count > kStepsNamed) holders.push_back(fmt::format("and {} more", count - kStepsNamed));
  const Lack& lack = kLacks[static_cast<int>(Shortage(step, RoomsOf(state, job, false)))];
  reply.add_waiting(fmt::format("waiting for {}: {}", lack.what, Join(holders, "; ")));
  reply.add_waiting(std::string(lack.remedy));
}

// Refuses a step that could not run even if the job were idle.
Status CheckPossible(const State& state, const Draft& draft) {
  const std::vector<StepRoom> rooms = RoomsOf(state, *draft.job, true);
  if (!LayOut(draft.request, rooms).empty()) return {};
  const Lack& lack = kLacks[static_cast<int>(Shortage(draft.request, rooms))];
  std::vector<std::string> has;
  for (const v1::Tres& tres : draft.job->status.allocated_tres()) {
    if (tres.name() != "billing")
      has.push_back(
          fmt::format("{}={}{}", tres.name(), tres.count(), tres.name() == "mem" ? "M" : ""));
  }
  return Refusal(lack.error)
      .Hint("job {} lacks the {} for this step; it has {}", draft.job->id, lack.what, Join(has));
}

v1::Step StepOf(const State& state, Draft& draft, const v1::CreateStepRequest& request) {
  const v1::JobSpec& spec = draft.component->spec();
  v1::Step step;
  step.set_name(draft.component->interactive() ? kInteractive : spec.name().substr(0, kMaxText));
  step.set_submit_line(spec.submit_line().substr(0, kMaxText));
  step.set_srun_host(spec.submit_host());
  step.set_srun_pid(request.srun_pid());
  step.set_time_limit(spec.time_limit() == kUnlimited ? 0 : spec.time_limit());
  for (v1::NodeShare& share : draft.shares) *step.add_shares() = std::move(share);
  SumUpShares(state.settings(), step);
  step.set_distribution(!spec.distribution().empty()                         ? spec.distribution()
                        : std::cmp_greater(step.tasks(), step.shares_size()) ? "block"
                                                                             : "cyclic");
  return step;
}

Result<std::string> NextId(const State& state, const std::vector<Draft>& drafts) {
  uint32_t number = 0;
  for (const Draft& draft : drafts) {
    const Job& job = *draft.job;
    if (draft.component->interactive()) {
      if (!job.notes.run().had_interactive_step()) return std::string(kInteractive);
      return Refusal(Error::kStepLimit).Hint("job {} has had its interactive step", job.id);
    }
    if (job.status.step_count() >= state.settings().max_step_count)
      return Refusal(Error::kStepLimit).Hint("MaxStepCount is {}", state.settings().max_step_count);
    number = std::max(number, job.notes.run().next_step());
  }
  return fmt::to_string(number);
}

v1::CreateStepReply Grant(State& state, const Caller& caller, const std::vector<Draft>& drafts,
                          const std::string& id) {
  v1::CreateStepReply reply;
  for (const Draft& draft : drafts) {
    if (const v1::Step* step = FindStep(*draft.job, id))
      *reply.add_granted() = AccessTo(state, caller, v1::Ticket::LAUNCH, *draft.job, step);
  }
  return reply;
}

}  // namespace

Result<v1::CreateStepReply> CreateStep(State& state, const Caller& caller,
                                       const v1::CreateStepRequest& request, bool was_waiting) {
  ASSIGN_OR_RETURN(std::vector<Draft> drafts, DraftsOf(state, caller, request));
  if (const auto made = MadeBefore(*drafts.front().job, request.request_id()))
    return Grant(state, caller, drafts, *made);
  ASSIGN_OR_RETURN(const std::string id, NextId(state, drafts));

  v1::CreateStepReply reply;
  for (Draft& draft : drafts) {
    const Job& job = *draft.job;
    ASSIGN_OR_RETURN(draft.request, ResolveStep(state.settings(), job, *draft.component));
    if (job.IsRunning())
      draft.shares = LayOut(draft.request, RoomsOf(state, job, draft.request.overlaps));
    if (!draft.shares.empty()) continue;
    // Only the loss of a node can have made it impossible since.
    if (was_waiting && job.status.failed_node().empty()) return reply;
    RETURN_IF_REFUSED(CheckPossible(state, draft));
    if (reply.waiting().empty()) SayWhy(state, draft, reply);
  }
  if (!reply.waiting().empty()) {
    if (request.immediate()) return Refusal(Error::kNodesBusy).Hint("{}", reply.waiting(0));
    return was_waiting ? v1::CreateStepReply{} : reply;
  }

  for (Draft& draft : drafts) {
    v1::Step step = StepOf(state, draft, request);
    step.set_id(id);
    records::StepNotes notes;
    notes.set_request_id(request.request_id());
    notes.set_overlaps(draft.request.overlaps);
    notes.set_no_kill(draft.component->spec().no_kill());
    BeginStep(state, *draft.job, std::move(step), std::move(notes));
  }
  return Grant(state, caller, drafts, id);
}

}  // namespace sluice::core
