#include "ctld/rpc/step_calls.h"

#include <algorithm>

#include "ctld/core/attendance.h"
#include "ctld/core/het_job.h"
#include "ctld/core/job_listing.h"
#include "ctld/core/step_control.h"
#include "ctld/core/step_creation.h"
#include "ctld/rpc/turn.h"

namespace sluice::rpc {
namespace {

void Tell(Turn& turn, CallPtr call, std::string message, bool is_last) {
  turn.Then([call = std::move(call), message = std::move(message), is_last](const Status& stored) {
    if (!stored.ok()) return call->Finish(stored);
    is_last ? call->Reply(message) : call->Write(message, {});
  });
}

// Returns whether the call is answered for good.
bool TryCreation(Turn& turn, const StepCalls::Creation& creation, bool was_waiting) {
  Result<v1::CreateStepReply> reply =
      core::CreateStep(turn.state(), creation.caller, creation.request, was_waiting);
  if (reply.ok() && reply->granted().empty()) {
    if (!was_waiting) Tell(turn, creation.call, reply->SerializeAsString(), false);
    return false;
  }
  turn.Then([call = creation.call, key = creation.key,
             reply = std::move(reply)](const Status& stored) mutable {
    if (!stored.ok()) return call->Finish(stored);
    if (!reply.ok()) return call->Finish(reply.refusal());
    for (v1::Access& access : *reply->mutable_granted())
      access.set_signature(key->Sign(access.ticket()));
    call->Reply(reply->SerializeAsString());
  });
  return true;
}

std::string ShapeOf(v1::CreateStepRequest request) {
  request.clear_request_id();
  request.clear_srun_pid();
  for (v1::CreateStepRequest::Component& component : *request.mutable_components()) {
    component.mutable_spec()->clear_name();
    component.mutable_spec()->clear_submit_line();
  }
  return request.SerializeAsString();
}

// A job whose nodes are being made ready may yet go back into the queue.
bool IsSettled(const core::State& state, const core::Job& job) {
  return std::ranges::none_of(core::ComponentsOf(state, job), [&](JobId id) {
    const core::Job& part = state.jobs.at(id);
    const records::JobNotes::Run& run = part.notes.run();
    return run.requeue() ||
           (part.IsActive() && (run.awaits_controller_prolog() || !run.unready().empty()));
  });
}

bool StepRuns(const core::State& state, JobId job, const std::string& step) {
  v1::StepRef reference;
  reference.mutable_job()->set_id(Raw(job));
  reference.set_step(step);
  return core::JobsWithStep(state, reference).ok();
}

}  // namespace

void StepCalls::Attend(Turn& turn, core::Job& job, CallPtr call, v1::SubmitReply submitted) {
  core::NoteAttendance(turn.state(), job);
  calls_[job.id].attendants.push_back({std::move(call), std::move(submitted)});
  untold_.insert(job.id);
}

std::optional<JobId> StepCalls::Create(Turn& turn, Creation creation) {
  if (TryCreation(turn, creation, false)) return std::nullopt;
  const JobId job =
      core::LeaderOf(turn.state().jobs.at(JobId{creation.request.components(0).job_id()}));
  std::string shape = ShapeOf(creation.request);
  calls_[job].waiting.push_back({std::move(creation), std::move(shape)});
  return job;
}

void StepCalls::AwaitStep(JobId job, std::string step, CallPtr call) {
  calls_[job].step_waiters.emplace_back(std::move(step), std::move(call));
}

void StepCalls::Drop(Turn& turn, JobId job, const Call* call) {
  const auto entry = calls_.find(job);
  if (entry == calls_.end()) return;
  Calls& calls = entry->second;
  std::erase_if(calls.waiting, [&](const Waiting& w) { return w.creation.call.get() == call; });
  std::erase_if(calls.step_waiters,
                [&](const auto& waiter) { return waiter.second.get() == call; });
  const bool attended =
      std::erase_if(calls.attendants, [&](const Attendant& a) { return a.call.get() == call; }) > 0;
  core::Job* record = turn.state().FindJob(job);
  if (attended && calls.attendants.empty() && record != nullptr)
    core::AwaitAttendance(turn.state(), *record, core::kTimeToReturn);
  if (calls.empty()) calls_.erase(entry);
}

void StepCalls::Inform(Turn& turn, JobId id, std::vector<Attendant>& attendants) {
  const core::State& state = turn.state();
  const core::Job* job = state.FindJob(id);
  if (job == nullptr || attendants.empty()) return;
  const bool unexamined =
      job->IsPending() && state.planner->HasWork() && core::ReasonOf(state, *job).empty();
  if (unexamined) {
    untold_.insert(id);
    return;
  }
  if (!IsSettled(state, *job)) return;
  const std::pair news(job->status.state(), job->status.end_time());
  for (Attendant& attendant : attendants) {
    if (std::exchange(attendant.told, news) == news) continue;
    v1::Allocation message;
    for (const JobId component : core::ComponentsOf(state, *job))
      core::DescribeJob(state, state.jobs.at(component), false, *message.add_jobs());
    message.mutable_hints()->Swap(attendant.submitted.mutable_hints());
    message.mutable_messages()->Swap(attendant.submitted.mutable_messages());
    Tell(turn, attendant.call, message.SerializeAsString(), job->HasEnded());
  }
  if (job->HasEnded()) attendants.clear();
}

void StepCalls::CatchUp(Turn& turn) {
  if (calls_.empty()) return;
  const core::State& state = turn.state();
  std::set<JobId> jobs = std::exchange(untold_, {});
  for (const JobId id : state.changed_jobs) jobs.insert(core::LeaderOf(state.jobs.at(id)));
  for (const JobId id : jobs) {
    const auto entry = calls_.find(id);
    if (entry == calls_.end()) continue;
    Calls& calls = entry->second;
    Inform(turn, id, calls.attendants);
    std::set<std::string> without_room;
    std::erase_if(calls.waiting, [&](const Waiting& waiting) {
      if (without_room.contains(waiting.shape)) return false;
      if (TryCreation(turn, waiting.creation, true)) return true;
      without_room.insert(waiting.shape);
      return false;
    });
    std::erase_if(calls.step_waiters, [&](const auto& waiter) {
      if (StepRuns(state, id, waiter.first)) return false;
      Tell(turn, waiter.second, "", true);
      return true;
    });
    if (calls.empty()) calls_.erase(entry);
  }
  // Only a write shows that the host of a caller has vanished.
  if (!state.effects.pinged) return;
  for (const auto& [id, calls] : calls_) {
    for (const Attendant& attendant : calls.attendants) Tell(turn, attendant.call, "", false);
  }
}

void StepCalls::HangUp(const Refusal& why) {
  untold_.clear();
  for (const auto& [id, calls] : std::exchange(calls_, {})) {
    for (const Attendant& attendant : calls.attendants) attendant.call->Finish(why);
    for (const Waiting& waiting : calls.waiting) waiting.creation.call->Finish(why);
    for (const auto& [step, call] : calls.step_waiters) call->Finish(why);
  }
}

}  // namespace sluice::rpc
