#include "cli/accounts/actions.h"
#include "cli/accounts/conditions.h"
#include "cli/format/text.h"
#include "cli/options/selection.h"
#include "common/job/job_state.h"

namespace sluice::cli::accounts {
namespace {

using Request = v1::AmendRequest;

struct Amendment {
  Spelling spelling;
  // Null for the exit code.
  std::string* (Request::*text)();
};

constexpr Amendment kAmendments[] = {
    {{"AdminComment", 2}, &Request::mutable_admin_comment},
    {{"Comment|DerivedExitString|DerivedES", 2}, &Request::mutable_comment},
    {{"DerivedExitCode|DerivedEC", 12}, nullptr},
    {{"Extra", 2}, &Request::mutable_extra},
    {{"NewWCKey"}, &Request::mutable_wckey},
    {{"SystemComment", 2}, &Request::mutable_system_comment},
};

Verdict ReadAmendments(std::span<const Term> terms, Request& request) {
  if (terms.empty()) return Verdict::Plain(" You didn't give me anything to set");
  for (const Term& term : terms) {
    const Amendment* amendment = FindSpelled(kAmendments, term.key);
    if (amendment == nullptr || term.bare || !term.sign.empty()) {
      return Verdict::Plain(" Unknown option: {}\n Use keyword 'where' to modify condition",
                            term.word);
    }
    if (amendment->text != nullptr) {
      *(request.*amendment->text)() = term.value;
    } else if (const auto code = ParseNumber<uint16_t>(term.value)) {
      request.set_derived_exit(*code);
    } else {
      return Verdict::Error("Invalid value for DerivedExitCode ({})", term.value);
    }
  }
  if (request.has_wckey()) request.set_wckey(ToLower(request.wckey()));
  return {};
}

Verdict FindJobs(Session& session, const Conditions& conditions, std::vector<v1::JobRef>& jobs) {
  if (!conditions.Has(By::kIds) && !conditions.Has(By::kWckeys)) {
    return Verdict::Plain(" You need to say which jobs to modify, by JobID or by WCKey.");
  }
  ASSIGN_OR_RETURN(const Settings* settings, session.client.settings());
  if (!conditions.Admit(By::kClusters, settings->cluster_name)) return {};
  std::vector<JobName> names;
  RETURN_IF_REFUSED(ParseJobNames(Join(conditions.Of(By::kIds)), names));
  // Jobs that are only named go to the controller as they are, so that it can say why not.
  if (!conditions.Has(By::kWckeys) && !conditions.Has(By::kUsers) && !conditions.Has(By::kStart) &&
      !conditions.Has(By::kEnd)) {
    for (const JobName& name : names) jobs.push_back(name.ref);
    return {};
  }
  if (conditions.Has(By::kIds) && names.empty()) return {};
  v1::HistoryRequest request;
  for (const JobName& name : names) *request.mutable_filter()->add_jobs() = name.ref;
  cli::AddUsers(Join(conditions.Of(By::kUsers)), *request.mutable_filter());
  int64_t start = 0;
  int64_t end = INT64_MAX;
  RETURN_IF_REFUSED(conditions.ReadTime(By::kStart, start));
  RETURN_IF_REFUSED(conditions.ReadTime(By::kEnd, end));
  request.set_start_time(start);
  RETURN_IF_REFUSED(session.client.Stream(kHistory, request, [&](const v1::JobPage& page) {
    for (const v1::Job& job : page.jobs()) {
      const v1::JobStatus& status = job.status();
      const std::string& key = job.spec().wckey();
      if (status.start_time() < start || status.end_time() > end || !IsFinal(status.state()) ||
          !conditions.Admit(By::kWckeys, key.substr(key.starts_with('*') ? 1 : 0)) ||
          !conditions.Admit(By::kUsers, job.spec().user())) {
        continue;
      }
      jobs.emplace_back().set_id(job.id());
    }
  }));
  return {};
}

}  // namespace

Verdict ModifyJobs(Session& session, Words words) {
  if (session.read_only) return Verdict::Plain("Can't run this command in readonly mode.");
  const Clauses clauses = ReadClauses(words);
  Conditions conditions;
  RETURN_IF_REFUSED(conditions.Read(kJob, clauses.where));
  Request request;
  RETURN_IF_REFUSED(ReadAmendments(clauses.set, request));
  std::vector<v1::JobRef> jobs;
  RETURN_IF_REFUSED(FindJobs(session, conditions, jobs));

  // All are tried before any is changed.
  request.set_dry_run(true);
  std::string lines;
  std::vector<v1::JobRef> known;
  for (const v1::JobRef& job : jobs) {
    *request.mutable_job() = job;
    const auto reply = session.client.Call(kAmendJob, request);
    if (!reply.ok() && reply.refusal().error() == Error::kInvalidJobId) continue;
    if (!reply.ok()) return ExplainRefusal(reply.refusal());
    known.push_back(job);
    lines += fmt::format("  {} submitted at {}\n", ShowJobRef(job),
                         ShowTime(reply->submit_time(), "Unknown"));
  }
  if (known.empty()) {
    Print("  Nothing modified\n");
    return Verdict::Exit(1);
  }
  Print(" Modified jobs...\n" + lines);
  if (!session.immediate && !AskToCommit()) return {};
  request.set_dry_run(false);
  for (const v1::JobRef& job : known) {
    *request.mutable_job() = job;
    const auto reply = session.client.Call(kAmendJob, request);
    if (!reply.ok()) return ExplainRefusal(reply.refusal());
  }
  return {};
}

}  // namespace sluice::cli::accounts
