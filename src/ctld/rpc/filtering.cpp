#include "ctld/rpc/filtering.h"

#include <future>

#include "common/config/conf_reader.h"
#include "common/daemon/log.h"
#include "ctld/core/cluster_view.h"
#include "ctld/core/job_listing.h"
#include "ctld/core/membership.h"
#include "ctld/core/options.h"
#include "ctld/core/scheduling_view.h"
#include "ctld/filter/submit_filter.h"

namespace sluice::rpc {
namespace {

using filter::Description;
using filter::Surroundings;

const core::Caller kOverseer{.is_operator = true};

std::string ScriptPath(const Settings& settings) {
  return conf::Beside(settings.path, "job_submit.lua");
}

Result<std::vector<v1::Job>> ListJobs(const core::State& state, const v1::JobFilter& filter) {
  v1::ListJobsRequest request;
  *request.mutable_filter() = filter;
  ASSIGN_OR_RETURN(core::JobListing listing, core::JobListing::Create(state, kOverseer, request));
  std::vector<v1::Job> jobs;
  while (!listing.done()) {
    v1::JobPage page;
    listing.NextPage(state, page);
    std::ranges::move(*page.mutable_jobs(), std::back_inserter(jobs));
  }
  return jobs;
}

std::vector<v1::Job> FetchJobs(Engine& engine) {
  using Jobs = std::vector<v1::Job>;
  auto promise = std::make_shared<std::promise<Jobs>>();
  std::future<Jobs> jobs = promise->get_future();
  engine.Post([promise](Turn& turn) { promise->set_value(*ListJobs(turn.state(), {})); });
  // The task is dropped if the controller is stopping, and then so is the request.
  return jobs.wait_for(Duration{10}) == std::future_status::ready ? jobs.get() : Jobs();
}

Surroundings LookAround(Backend& backend, const core::State& state, const core::Caller& caller) {
  Surroundings around{.cluster = state.settings().cluster_name, .uid = caller.uid};
  v1::DescribeRequest request;
  request.set_without_nodes(true);
  v1::ClusterDescription cluster = *core::DescribeCluster(state, kOverseer, request);
  for (v1::Partition& partition : *cluster.mutable_partitions()) {
    if (caller.is_operator ||
        core::AllowsGroups(*state.inventory.FindPartition(partition.spec().name()),
                           caller.groups)) {
      around.partitions.push_back(std::move(partition));
    }
  }
  for (const core::Reservation& reservation : state.reservations)
    around.reservations.push_back(core::DescribeReservation(state, reservation));
  around.list_jobs = [&engine = backend.engine] { return FetchJobs(engine); };
  return around;
}

std::vector<Description> Describe(const core::State& state, const core::Submission& submission) {
  const v1::SubmitRequest& request = submission.request;
  std::vector<Description> parts = {{request.spec(), request.script()}};
  for (const v1::JobSpec& spec : request.more_components()) parts.push_back({spec});
  for (Description& part : parts) {
    part.spec.set_uid(submission.owner.uid);
    part.spec.set_gid(submission.owner.gid);
    part.spec.set_user(submission.owner.user);
    if (parts.size() > 1) part.het_offset = &part - parts.data();
    v1::JobSpec defaults;
    defaults.set_user(submission.owner.user);
    (void)core::ApplyMembership(state, defaults);
    part.default_account = defaults.account();
    defaults.set_account(part.spec.account());
    defaults.clear_qos();
    (void)core::ApplyMembership(state, defaults);
    part.default_qos = defaults.qos();
  }
  return parts;
}

// What the filter has set, it has set with an operator's rights.
core::SiteTerms TermsOf(const v1::JobSpec& before, const Description& after) {
  return {.sets_priority = after.spec.has_priority() &&
                           (!before.has_priority() || before.priority() != after.spec.priority()),
          .sets_nice = before.nice() != after.spec.nice(),
          .admin_comment = after.admin_comment,
          .site_factor = after.site_factor};
}

Description Describe(const v1::UpdateJobsRequest& update, const v1::Job& job) {
  Description changes{update.changes()};
  // However a time limit is changed, the script sees the new one.
  const v1::JobStatus& status = job.status();
  std::optional<int64_t> limit;
  if (update.has_time_limit_change())
    limit = int64_t{status.time_limit()} + update.time_limit_change();
  if (update.has_end_time()) {
    limit = (std::clamp<int64_t>(update.end_time(), 0, INT64_MAX / 2) - status.start_time() -
             status.seconds_suspended() + 59) /
            60;
  }
  if (limit && !changes.spec.has_time_limit())
    changes.spec.set_time_limit(std::clamp<int64_t>(*limit, 1, kUnlimited));
  changes.spec.set_uid(job.spec().uid());
  return changes;
}

Result<core::FilteredUpdate> Modify(filter::SubmitFilter& filter, const Surroundings& around,
                                    const v1::UpdateJobsRequest& update, const v1::Job& job) {
  const Description shown = Describe(update, job);
  Description changes = shown;
  std::vector<std::string> messages;
  RETURN_IF_REFUSED(filter.Modify(around, job, changes, messages));
  core::FilteredUpdate filtered{update, TermsOf(shown.spec, changes)};
  if (!update.changes().has_uid()) changes.spec.clear_uid();
  if (!update.changes().has_time_limit() && changes.spec.time_limit() == shown.spec.time_limit()) {
    changes.spec.clear_time_limit();
  } else {
    filtered.request.clear_time_limit_change();
    filtered.request.clear_end_time();
  }
  *filtered.request.mutable_changes() = std::move(changes.spec);
  return filtered;
}

Result<std::vector<core::FilteredUpdate>> ModifyAll(filter::SubmitFilter& filter,
                                                    const Surroundings& around,
                                                    const v1::UpdateJobsRequest& update,
                                                    const std::vector<v1::Job>& jobs) {
  std::vector<core::FilteredUpdate> updates;
  for (const v1::Job& job : jobs) {
    ASSIGN_OR_RETURN(updates.emplace_back(), Modify(filter, around, update, job));
  }
  const auto is_like_first = [&](const core::FilteredUpdate& other) {
    return other.terms == updates.front().terms &&
           other.request.SerializeAsString() == updates.front().request.SerializeAsString();
  };
  // A filter that names no jobs could match more by the time that the core gets it.
  if (!update.filter().jobs().empty() && std::ranges::all_of(updates, is_like_first)) {
    updates.resize(1, {update});
    return updates;
  }
  for (size_t i = 0; i < jobs.size(); ++i) {
    const v1::JobStatus& status = jobs[i].status();
    updates[i].request.clear_filter();
    v1::JobRef& job = *updates[i].request.mutable_filter()->add_jobs();
    job.set_id(status.has_array() ? status.array().job_id()
               : status.has_het() ? status.het().job_id()
                                  : jobs[i].id());
    if (status.has_array()) job.set_tasks(core::TasksOf(status.array()).ToString());
    if (status.has_het()) job.set_het_offset(status.het().offset());
  }
  return updates;
}

}  // namespace

Filtering::Filtering(const Settings& settings)
    : is_on_(settings.job_submit_lua),
      filter_(std::make_unique<filter::SubmitFilter>(ScriptPath(settings))) {}

Filtering::~Filtering() = default;

Status Filtering::Check(const Settings& settings) {
  return settings.job_submit_lua ? filter::SubmitFilter(ScriptPath(settings)).Load() : Status();
}

void Filtering::Stop() {
  stopping_ = true;
  std::promise<void> idle;
  const std::future<void> is_idle = idle.get_future();
  thread_.Post([&] { idle.set_value(); });
  // A script that waits for another program cannot be interrupted, and all is on disk by now.
  if (is_idle.wait_for(Duration{6}) != std::future_status::ready) {
    log::Error("exiting without waiting for job_submit.lua, which hangs");
    std::_Exit(EXIT_FAILURE);
  }
  thread_.Drain();
}

void Filtering::Submit(Backend& backend, const Request& request, core::Submission submission,
                       std::function<void(core::Submission)> then) {
  if (!is_on_) return then(std::move(submission));
  backend.engine.Post([this, &backend, request, submission = std::move(submission),
                       then = std::move(then)](Turn& turn) mutable {
    std::vector<Description> parts = Describe(turn.state(), submission);
    thread_.Post([this, call = request.call, parts = std::move(parts),
                  around = LookAround(backend, turn.state(), request.caller),
                  submission = std::move(submission), then = std::move(then)]() mutable {
      if (stopping_) return call->Finish(Refusal(Error::kUnreachable));
      v1::SubmitRequest& asked = submission.request;
      for (int i = 0; i < std::ssize(parts); ++i) {
        v1::JobSpec& spec = i == 0 ? *asked.mutable_spec() : *asked.mutable_more_components(i - 1);
        const Status accepted = filter_->Submit(around, parts[i], submission.messages);
        if (!accepted.ok()) return call->Finish(accepted);
        submission.site_terms.push_back(TermsOf(spec, parts[i]));
        spec = std::move(parts[i].spec);
      }
      *asked.mutable_script() = std::move(parts.front().script);
      then(std::move(submission));
    });
  });
}

void Filtering::Update(Backend& backend, const Request& request, v1::UpdateJobsRequest update,
                       std::function<void(std::vector<core::FilteredUpdate>)> then) {
  if (!is_on_) return then({{std::move(update)}});
  backend.engine.Post([this, &backend, request, update = std::move(update),
                       then = std::move(then)](Turn& turn) {
    // A job that is submitted while the script runs would be updated unseen.
    const bool names_future_job = std::ranges::any_of(update.filter().jobs(), [&](const auto& job) {
      return JobId{job.id()} > turn.state().last_job;
    });
    Result<std::vector<v1::Job>> jobs =
        names_future_job ? Refusal(Error::kInvalidJobId) : ListJobs(turn.state(), update.filter());
    if (!jobs.ok()) return Answer(turn, request.call, Status(jobs.refusal()));
    // The core refuses the update of these anyway.
    std::erase_if(*jobs, [&](const v1::Job& job) { return !request.caller.MayActOn(job.spec()); });
    thread_.Post([this, call = request.call, update, then, jobs = *std::move(jobs),
                  around = LookAround(backend, turn.state(), request.caller)] {
      if (stopping_) return call->Finish(Refusal(Error::kUnreachable));
      Result<std::vector<core::FilteredUpdate>> updates = ModifyAll(*filter_, around, update, jobs);
      updates.ok() ? then(*std::move(updates)) : call->Finish(updates.refusal());
    });
  });
}

}  // namespace sluice::rpc
