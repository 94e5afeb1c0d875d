// The subcommands of scontrol that act on jobs.
#include <algorithm>
#include <csignal>

#include "cli/commands/scontrol.h"
#include "cli/options/selection.h"
#include "common/job/job_state.h"
#include "common/job/refusal_wire.h"

namespace sluice::cli::scontrol {
namespace {

Verdict ForJob(const Refusal& refusal, std::string_view id) {
  Verdict last = Verdict::Plain("{} for job {}", refusal.message(), id);
  // Slurm names the causes of these only at submission. Other causes are the submit filter's.
  constexpr Error kTerse[] = {Error::kAccountingPolicy, Error::kInvalidNodeName,
                              Error::kInvalidPartition, Error::kNodeConfigUnavailable};
  if (std::ranges::count(kTerse, refusal.error()) != 0) return std::move(last).WithHintsOf(refusal);
  Verdict causes;
  for (const std::string& cause : refusal.causes()) causes += Verdict::Error("{}", cause);
  for (const std::string& hint : refusal.hints()) last = std::move(last).Hint("{}", hint);
  return causes + last;
}

// Job ids, each perhaps after "JobId=", or "Name=NAME" for all the jobs of that name.
Verdict NameJobs(Words words, v1::JobFilter& filter) {
  for (const std::string& word : words) {
    const auto [key, value] = SplitOnce(word, '=');
    if (value && ListContains("name,jobname", ToLower(key))) {
      filter.add_names(std::string(*value));
      continue;
    }
    const bool labelled = value && Keyword{"JobId", 3}.Matches(key);
    for (const std::string_view item : SplitJobList(labelled ? *value : word)) {
      const auto name = ParseJobName(item);
      if (!name || !name->step.empty()) return ForJob(Refusal(Error::kInvalidJobId), item);
      *filter.add_jobs() = name->ref;
    }
  }
  // An empty filter would be every job.
  if (filter.jobs().empty() && filter.names().empty()) {
    return ForJob(Refusal(Error::kInvalidJobId), Join(words));
  }
  return {};
}

v1::JobFilter& FilterOf(v1::JobFilter& request) { return request; }
template <typename Request>
v1::JobFilter& FilterOf(Request& request) {
  return *request.mutable_filter();
}

// Reports each job that was refused. Where Slurm sums up the refusals of whole jobs in one more
// line, that begins with `summary`.
template <typename Request>
Verdict Act(Session& session, const JobAction<Request>& method, Request request, Words words,
            std::string_view summary = "") {
  if (Verdict named = NameJobs(words, FilterOf(request)); !named.ok()) {
    if (summary.empty()) return named;
    return named + Verdict::Failed(summary, Refusal(Error::kInvalidJobId));
  }
  const auto reply = session.client.Call(method, request);
  if (!reply.ok()) return ForJob(reply.refusal(), Join(words));
  if (std::is_same_v<Request, v1::UpdateJobsRequest> && reply->outcomes().empty() &&
      FilterOf(request).jobs().empty()) {
    return Verdict::Error("No jobs with name '{}'", Join(FilterOf(request).names()));
  }
  Verdict verdict;
  Verdict last;
  for (const auto& outcome : reply->outcomes()) {
    if (!outcome.has_refusal()) continue;
    const Refusal refusal = FromWire(outcome.refusal());
    const v1::JobRef& job = outcome.job();
    if (job.tasks().empty()) {
      verdict += ForJob(refusal, ShowJobRef(job));
      if (!summary.empty()) last = Verdict::Plain("{}{}", summary, refusal.message());
    } else {
      verdict += Verdict::Failed(fmt::format("{}_[{}]: ", job.id(), job.tasks()), refusal);
    }
  }
  return session.quiet && !verdict.ok() ? Verdict::Exit(1) : verdict + last;
}

constexpr std::string_view kHoldSummary = "slurm_suspend error: ";

Verdict RequeueJobs(Session& session, Words words, bool hold) {
  v1::RequeueRequest request;
  request.set_hold(hold);
  for (; !words.empty(); words = words.subspan(1)) {
    if (StartsWithIgnoringCase(words.front(), "State=")) return Unsupported(words.front());
    if (!Keyword{"Incomplete", 4}.Matches(words.front())) break;
    request.set_only_incomplete(true);
  }
  // A job that requeues itself gets SIGTERM as soon as this gets its answer, and tools such as
  // submitit take its death for a failure.
  if (getenv("SLURM_JOB_ID") != nullptr) std::signal(SIGTERM, SIG_IGN);
  return Act(session, kRequeue, request, words);
}

}  // namespace

Result<JobList> FetchJobs(Session& session, std::string_view id) {
  v1::ListJobsRequest request;
  request.set_all_partitions(session.all || !id.empty());
  if (!id.empty()) {
    const auto name = ParseJobName(id);
    if (!name) return Refusal(Error::kInvalidJobId);
    *request.mutable_filter()->add_jobs() = name->ref;
  }
  return session.client.ListJobs(request);
}

Verdict Hold(Session& session, Words words) { return Act(session, kHold, {}, words, kHoldSummary); }

Verdict HoldForUser(Session& session, Words words) {
  v1::HoldRequest request;
  request.set_as_user(true);
  return Act(session, kHold, request, words, kHoldSummary);
}

Verdict Release(Session& session, Words words) {
  return Act(session, kRelease, {}, words, kHoldSummary);
}

Verdict Requeue(Session& session, Words words) { return RequeueJobs(session, words, false); }
Verdict RequeueAndHold(Session& session, Words words) { return RequeueJobs(session, words, true); }
Verdict Suspend(Session& session, Words words) { return Act(session, kSuspend, {}, words); }
Verdict Resume(Session& session, Words words) { return Act(session, kResume, {}, words); }
Verdict Top(Session& session, Words words) { return Act(session, kTop, {}, words); }

Verdict Notify(Session& session, Words words) {
  v1::NotifyRequest request;
  RETURN_IF_REFUSED(NameJobs(words.first(1), *request.mutable_filter()));
  request.set_message(Join(words.subspan(1), " "));
  constexpr std::string_view kLead = "job notify failure: ";
  const auto reply = session.client.Call(kNotify, request);
  if (!reply.ok()) return Verdict::Failed(kLead, reply.refusal());
  for (const auto& outcome : reply->outcomes()) {
    if (outcome.has_refusal()) return Verdict::Failed(kLead, FromWire(outcome.refusal()));
  }
  return {};
}

// Nodes are never powered down, so those of a running job are ready.
Verdict WaitJob(Session& session, Words words) {
  const std::string& id = words.front();
  const auto list = FetchJobs(session, id);
  if (!list.ok() && list.refusal().error() != Error::kInvalidJobId) return list.refusal();
  const bool known = list.ok() && !list->jobs.empty();
  const bool running = known && ShownState(list->jobs.front()->status()) == v1::JOB_RUNNING;
  Say(running ? "Nodes are ready for job " + id
      : known ? "Job " + id + " no longer running"
              : "Problem running job " + id);
  return Verdict::Exit(running ? 0 : 1);
}

Verdict WriteBatchScript(Session& session, Words words) {
  constexpr std::string_view kLead = "job script retrieval failed: ";
  const auto name = ParseJobName(words.front());
  if (!name) return Verdict::Failed(kLead, Refusal(Error::kInvalidJobId));
  v1::GetScriptRequest request;
  *request.mutable_job() = name->ref;
  const auto script = session.client.Call(kGetScript, request);
  if (!script.ok()) return Verdict::Failed(kLead, script.refusal());
  const std::string path = words.size() > 1 ? words[1] : fmt::format("slurm-{}.sh", name->ref.id());
  RETURN_IF_REFUSED(Done("", WriteOutputFile(path, script->text())));
  if (path != "-") PrintLine("batch script for job {} written to {}", name->ref.id(), path);
  return {};
}

Verdict UpdateJobs(Session& session, Words words) {
  std::vector<Assignment> assignments;
  RETURN_IF_REFUSED(ParseAssignments(words, assignments));
  JobUpdate update;
  RETURN_IF_REFUSED(ParseJobUpdate(assignments, update));
  v1::UpdateJobsRequest& request = update.request;
  std::string jobs = update.ids;
  if (jobs.empty()) {
    jobs = "Name=" + request.changes().name();
    request.mutable_changes()->clear_name();
  }
  if (request.changes().ByteSizeLong() == 0) request.clear_changes();
  if (request.ByteSizeLong() == 0) return Verdict::Plain("No changes specified");
  if (!update.user.empty()) {
    const auto uid = ParseUser(update.user);
    if (!uid) return Verdict::Error("Invalid UserID: {}", update.user);
    request.mutable_filter()->add_uids(*uid);
  }
  return Act(session, kUpdateJobs, request, {&jobs, 1});
}

}  // namespace sluice::cli::scontrol
