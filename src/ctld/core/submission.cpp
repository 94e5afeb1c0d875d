#include "ctld/core/submission.h"

#include "common/base/strings.h"
#include "ctld/core/admission.h"
#include "ctld/core/attendance.h"
#include "ctld/core/dependency.h"
#include "ctld/core/estimate.h"
#include "ctld/core/het_job.h"
#include "ctld/core/job_events.h"
#include "ctld/core/job_lifecycle.h"
#include "ctld/core/limits.h"
#include "ctld/core/options.h"
#include "ctld/core/roster.h"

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

// The job that `spec` would make, if it can be accepted. `het` is empty for an ordinary one.
Result<JobRecord> Draft(State& state, const Caller& caller, const Submission& submission,
                        v1::JobSpec spec, const v1::HetStatus& het,
                        std::vector<std::string>& hints) {
  const Caller& owner = submission.owner;
  const SiteTerms site =
      submission.site_terms.empty() ? SiteTerms{} : submission.site_terms[het.offset()];
  if (!spec.array().empty() && (het.size() > 0 || spec.kind() != v1::JobSpec::KIND_BATCH))
    return Refusal(Error::kInvalidArray).Hint("only a plain batch job can be an array");
  if (spec.kind() != v1::JobSpec::KIND_BATCH) spec.set_requeue(false);
  spec.set_uid(owner.uid);
  spec.set_gid(owner.gid);
  spec.set_user(owner.user);
  spec.set_group(owner.group);
  if (!spec.has_requeue()) spec.set_requeue(state.settings().job_requeue);
  if (spec.has_switch_wait_seconds())
    spec.set_switch_wait_seconds(SwitchWait(state.settings(), spec).count());
  const bool held = spec.hold() || (spec.has_priority() && spec.priority() == 0);
  // Only an operator's choice of priority counts.
  if ((!caller.is_operator && !site.sets_priority) || spec.priority() == 0) spec.clear_priority();
  if (spec.nice() < 0 && !caller.is_operator && !site.sets_nice) {
    return Refusal(Error::kInvalidNice).Hint("only an operator may raise a priority");
  }
  RETURN_IF_REFUSED(CheckFields(spec));
  NoteGroups(state, owner);

  JobRecord job{.id = JobId{Raw(state.NextJobId()) + het.offset()}};
  if (het.size() > 0) *job.status.mutable_het() = het;
  job.status.set_submit_time(ToUnix(state.now));
  if (held)
    job.status.set_hold(site.sets_priority ? v1::JobStatus::HOLD_ADMIN : v1::JobStatus::HOLD_USER);
  if (site.admin_comment) job.status.set_admin_comment(*site.admin_comment);
  job.notes.set_site_factor(site.site_factor.value_or(0));
  if (!spec.array().empty()) {
    RETURN_IF_REFUSED(ParseArray(state.settings(), spec.array(), *job.status.mutable_array()));
    job.status.mutable_array()->set_job_id(Raw(job.id));
  }
  RETURN_IF_REFUSED(Admit(state, caller, Occasion::kSubmission, spec, job, hints));
  RETURN_IF_REFUSED(SetDependency(state, spec.dependency(), job));
  job.spec = state.specs.Share(spec);
  RETURN_IF_REFUSED(CheckSubmitLimits(state, RegimeOf(state, job),
                                      std::max(job.status.array().count(), het.offset() + 1),
                                      nullptr));
  return job;
}

Result<std::vector<JobRecord>> DraftAll(State& state, const Caller& caller, Submission& submission,
                                        std::vector<std::string>& hints) {
  v1::SubmitRequest& request = submission.request;
  if (request.more_components_size() >= kMaxComponents) {
    return Refusal(Error::kInvalidRequest)
        .Hint("a heterogeneous job has at most {} components", kMaxComponents);
  }
  v1::HetStatus het;
  het.set_job_id(Raw(state.NextJobId()));
  if (!request.more_components().empty()) het.set_size(request.more_components_size() + 1);
  std::vector<JobRecord> jobs;
  ASSIGN_OR_RETURN(jobs.emplace_back(), Draft(state, caller, submission,
                                              std::move(*request.mutable_spec()), het, hints));
  for (v1::JobSpec& spec : *request.mutable_more_components()) {
    spec.set_kind(jobs.front().spec->kind());
    spec.set_requeue(jobs.front().spec->UnpackDemands().requeue());
    het.set_offset(jobs.size());
    ASSIGN_OR_RETURN(jobs.emplace_back(),
                     Draft(state, caller, submission, std::move(spec), het, hints));
  }
  return jobs;
}

void KeepReceipt(State& state, const std::string& key, JobId job) {
  while (!state.receipt_order.empty() &&
         state.receipt_order.front().time + kReceiptLife < state.now) {
    state.receipts.erase(state.receipt_order.front().key);
    state.receipt_order.pop_front();
  }
  state.receipt_order.push_back({key, job, state.now});
  state.receipts.emplace(state.receipt_order.back().key, job);
  state.effects.changes.receipts.push_back(state.receipt_order.back());
}

}  // namespace

size_t MaxScriptSize(const Settings& settings) {
  return settings.scheduler_parameters.Number("max_script_size", kDefaultMaxScriptSize);
}

Result<v1::SubmitReply> Submit(State& state, const Caller& caller, Submission submission) {
  v1::SubmitReply reply;
  reply.mutable_messages()->Assign(submission.messages.begin(), submission.messages.end());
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
  const bool is_batch = submission.request.spec().kind() == v1::JobSpec::KIND_BATCH;
  if (is_batch) RETURN_IF_REFUSED(CheckScript(state.settings(), script));
  if (state.unfinished_jobs >= state.settings().max_job_count) {
    return Refusal(Error::kQueueFull)
        .Hint("the queue has its MaxJobCount of {} jobs", state.settings().max_job_count);
  }
  std::vector<std::string> hints;
  ASSIGN_OR_RETURN(std::vector<JobRecord> records, DraftAll(state, caller, submission, hints));

  if (is_batch) {
    state.effects.changes.blobs.try_emplace(submission.script_hash,
                                            std::move(*script.mutable_text()));
    state.effects.changes.blobs.try_emplace(submission.environment_hash,
                                            std::move(*script.mutable_environment()));
  }
  std::vector<Job*> jobs;
  for (JobRecord& record : records) {
    if (is_batch) {
      record.notes.set_script_hash(submission.script_hash);
      record.notes.set_environment_hash(submission.environment_hash);
    }
    state.Touch(*jobs.emplace_back(&Enroll(state, std::move(record))));
    state.counts.submitted += std::max<uint64_t>(jobs.back()->tasks.size(), 1);
    Announce(state, *jobs.back());
  }
  Job& first = *jobs.front();
  if (!request_id.empty()) KeepReceipt(state, key, first.id);
  state.Log("job {} submitted by {}", first.id, first.spec->user());
  reply.set_job_id(Raw(first.id));
  reply.mutable_hints()->Assign(hints.begin(), hints.end());
  AwaitAttendance(state, first, kTimeToReturn);
  for (Job* job : jobs) {
    if (job->IsPending()) Reconsider(state, *job);
  }
  return reply;
}

Result<v1::EstimateReply> Estimate(State& state, const Caller& caller, Submission submission) {
  std::vector<std::string> hints;
  ASSIGN_OR_RETURN(const std::vector<JobRecord> jobs, DraftAll(state, caller, submission, hints));
  ASSIGN_OR_RETURN(v1::EstimateReply reply, EstimateStart(state, jobs.front()));
  for (const JobRecord& job : std::span(jobs).subspan(1)) {
    ASSIGN_OR_RETURN(const v1::EstimateReply part, EstimateStart(state, job));
    reply.set_start_time(std::max(reply.start_time(), part.start_time()));
    reply.set_cpus(reply.cpus() + part.cpus());
    reply.set_nodes(reply.nodes() + "," + part.nodes());
  }
  return reply;
}

}  // namespace sluice::core
