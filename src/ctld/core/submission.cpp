#include "ctld/core/submission.h"

#include "common/base/strings.h"
#include "common/notation/hostlist.h"
#include "ctld/core/admission.h"
#include "ctld/core/dependency.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/limits.h"
#include "ctld/core/options.h"
#include "ctld/core/priority.h"
#include "ctld/core/roster.h"
#include "ctld/sched/search.h"

namespace sluice::core {
namespace {

constexpr size_t kMaxRequestId = 64;
constexpr int64_t kDefaultMaxScriptSize = 4 << 20;

Status CheckScript(const Settings& settings, const v1::Script& script) {
  if (script.text().empty()) return Refusal(Error::kMissingScript);
  if (const size_t most = MaxScriptSize(settings); script.text().size() > most) {
    return Refusal(Error::kPathTooLong)
        .Hint("the script has {} bytes, and max_script_size is {}", script.text().size(), most);
  }
  if (!script.text().starts_with("#!"))
    return Refusal(Error::kInvalidRequest).Hint("a script begins with #!");
  return {};
}

void NoteGroups(State& state, const Caller& user) {
  std::vector<std::string>& known = state.groups_of_user[user.uid];
  if (known == user.groups) return;
  known = user.groups;
  records::UserRecord record;
  record.mutable_groups()->Assign(known.begin(), known.end());
  state.Save(RecordKind::kUser, fmt::to_string(user.uid), record);
}

// The job that the request would make, if it can be accepted.
Result<JobRecord> Draft(State& state, const Caller& caller, Submission& submission,
                        std::vector<std::string>& hints) {
  v1::JobSpec& spec = *submission.request.mutable_spec();
  const Caller& owner = submission.owner;
  spec.set_uid(owner.uid);
  spec.set_gid(owner.gid);
  spec.set_user(owner.user);
  spec.set_group(owner.group);
  if (!spec.has_requeue()) spec.set_requeue(state.settings().job_requeue);
  if (spec.has_switch_wait_seconds())
    spec.set_switch_wait_seconds(SwitchWait(state.settings(), spec).count());
  const bool held = spec.hold() || (spec.has_priority() && spec.priority() == 0);
  // Only an operator's choice of priority counts.
  if (!caller.is_operator) spec.clear_priority();
  if (spec.nice() < 0 && !caller.is_operator) {
    return Refusal(Error::kInvalidNice).Hint("only an operator may raise a priority");
  }
  RETURN_IF_REFUSED(CheckFields(spec));
  NoteGroups(state, owner);

  JobRecord job{.id = state.NextJobId()};
  job.status.set_submit_time(ToUnix(state.now));
  if (held) job.status.set_hold(v1::JobStatus::HOLD_USER);
  if (!spec.array().empty()) {
    RETURN_IF_REFUSED(ParseArray(state.settings(), spec.array(), *job.status.mutable_array()));
    job.status.mutable_array()->set_job_id(Raw(job.id));
  }
  RETURN_IF_REFUSED(Admit(state, caller, Occasion::kSubmission, spec, job.status, hints));
  RETURN_IF_REFUSED(SetDependency(state, spec.dependency(), job));
  job.spec = std::make_shared<const v1::JobSpec>(std::move(spec));
  RETURN_IF_REFUSED(CheckSubmitLimits(state, RegimeOf(state, job),
                                      std::max(job.status.array().count(), 1U), nullptr));
  return job;
}

void KeepReceipt(State& state, const std::string& key, JobId job) {
  while (!state.receipt_order.empty() &&
         state.receipt_order.front().time + kReceiptLife < state.now) {
    state.receipts.erase(state.receipt_order.front().key);
    state.receipt_order.pop_front();
  }
  state.receipts.emplace(key, job);
  state.receipt_order.push_back({key, job, state.now});
  state.effects.changes.receipts.push_back(state.receipt_order.back());
}

}  // namespace

size_t MaxScriptSize(const Settings& settings) {
  return settings.scheduler_parameters.Number("max_script_size", kDefaultMaxScriptSize);
}

Result<v1::SubmitReply> Submit(State& state, const Caller& caller, Submission submission) {
  v1::SubmitReply reply;
  const std::string& request_id = submission.request.request_id();
  if (request_id.size() > kMaxRequestId) {
    return Refusal(Error::kInvalidRequest).Hint("a request id has at most {} bytes", kMaxRequestId);
  }
  const std::string key = fmt::format("{}:{}", caller.uid, request_id);
  if (const auto receipt = state.receipts.find(key); receipt != state.receipts.end()) {
    reply.set_job_id(Raw(receipt->second));
    return reply;
  }
  v1::Script& script = *submission.request.mutable_script();
  RETURN_IF_REFUSED(CheckScript(state.settings(), script));
  if (state.unfinished_jobs >= state.settings().max_job_count) {
    return Refusal(Error::kQueueFull)
        .Hint("the queue has its MaxJobCount of {} jobs", state.settings().max_job_count);
  }
  std::vector<std::string> hints;
  ASSIGN_OR_RETURN(JobRecord record, Draft(state, caller, submission, hints));

  record.notes.set_script_hash(submission.script_hash);
  record.notes.set_environment_hash(submission.environment_hash);
  state.effects.changes.blobs.try_emplace(submission.script_hash,
                                          std::move(*script.mutable_text()));
  state.effects.changes.blobs.try_emplace(submission.environment_hash,
                                          std::move(*script.mutable_environment()));
  Job& job = Enroll(state, std::move(record));
  state.Touch(job);
  if (!request_id.empty()) KeepReceipt(state, key, job.id);
  state.Log("job {} submitted by {}", job.id, job.spec->user());
  reply.set_job_id(Raw(job.id));
  reply.mutable_hints()->Assign(hints.begin(), hints.end());
  Reconsider(state, job);
  return reply;
}

Result<v1::EstimateReply> Estimate(State& state, const Caller& caller, Submission submission) {
  std::vector<std::string> hints;
  ASSIGN_OR_RETURN(const JobRecord job, Draft(state, caller, submission, hints));
  ASSIGN_OR_RETURN(const std::vector<const Partition*> partitions, PartitionsOf(state, *job.spec));

  std::optional<v1::EstimateReply> best;
  Refusal refusal(Error::kNodesUnavailable);
  for (const Partition* partition : partitions) {
    const Result<Terms> terms = ResolveTerms(state, *job.spec, *partition);
    if (!terms.ok() || !CheckAccess(state, *job.spec, *partition).ok()) continue;
    if (const std::optional<Breach> breach = CheckLimits(state, *terms)) {
      refusal = breach->refusal;
      continue;
    }
    if (const auto excess = ExcessOfJob(*terms->regime, NeedOf(state, *job.spec, *terms))) {
      refusal = RefusalFor(state, *excess);
      continue;
    }
    ASSIGN_OR_RETURN(const std::vector<Option> options,
                     OptionsOf(state, *job.spec, *terms, Duration{0}));
    const sched::Rank rank{
        sched::Rank::Precedence(!job.spec->reservation().empty(), partition->tier(),
                                PriorityOf(state, job, *partition)),
        job.id};
    sched::Plan plan = state.planner->PlanBefore(rank, state.now);
    for (const Option& option : options) {
      const sched::Request request{&option.shape, terms->memory, LengthOf(terms->time_limit)};
      std::optional<sched::Placement> placement;
      const Time from = std::max({state.now, FromUnix(job.spec->begin_time()), option.from});
      if (from == state.now) placement = sched::FitNow(plan, request, state.inventory.all);
      if (!placement && !option.opportunistic) placement = sched::FitEarliest(plan, request, from);
      if (!placement || (best && best->start_time() <= ToUnix(placement->window.begin))) continue;

      best.emplace().set_job_id(Raw(job.id));
      best->set_start_time(ToUnix(placement->window.begin));
      best->set_partition(partition->name());
      best->set_nodes(state.inventory.Fold(*placement));
      for (const sched::Grant& grant : placement->grants) best->set_cpus(best->cpus() + grant.cpus);
    }
  }
  if (!best) return refusal;
  return *best;
}

}  // namespace sluice::core
