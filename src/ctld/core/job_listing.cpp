#include "ctld/core/job_listing.h"

#include "common/base/strings.h"
#include "ctld/core/accounting.h"
#include "ctld/core/het_job.h"
#include "ctld/core/options.h"
#include "ctld/core/queueing.h"
#include "ctld/core/targets.h"

namespace sluice::core {
namespace {

constexpr int kPageSize = 500;
constexpr int kMaxLooksPerPage = 20'000;

void CopyBrief(const Job& job, v1::Job& out) {
  out.set_id(Raw(job.id));
  v1::JobSpec& spec = *out.mutable_spec();
  *spec.mutable_name() = job.spec->name();
  spec.set_uid(job.spec->uid());
  *spec.mutable_user() = job.spec->user();
  const v1::JobStatus& from = job.status;
  v1::JobStatus& status = *out.mutable_status();
  status.set_state(from.state());
  status.set_completing(from.completing());
  status.set_hold(from.hold());
  status.set_priority(from.priority());
  if (from.has_array()) *status.mutable_array() = from.array();
  if (from.has_het()) *status.mutable_het() = from.het();
  status.set_partition(from.partition());
  status.set_time_limit(from.time_limit());
  status.set_node_count(from.node_count());
  status.set_cpus(from.cpus());
  if (!from.nodes().empty()) status.set_nodes(from.nodes());
  status.set_submit_time(from.submit_time());
  status.set_eligible_time(from.eligible_time());
  status.set_start_time(from.start_time());
  status.set_end_time(from.end_time());
  status.set_suspend_time(from.suspend_time());
  status.set_seconds_before_suspend(from.seconds_before_suspend());
  status.set_seconds_suspended(from.seconds_suspended());
  status.set_preempt_time(from.preempt_time());
}

void FillOutlook(const State& state, const Job& job, bool brief, v1::Job& out) {
  if (const sched::Planner::Place* place = state.planner->PlaceOf(job.id)) {
    out.mutable_outlook()->set_expected_start(
        ToUnix(std::max(place->placement.window.begin, state.now)));
    if (!brief) out.mutable_outlook()->set_planned_nodes(state.inventory.Fold(place->placement));
  } else if (job.IsPending() && job.status.eligible_time() > ToUnix(state.now)) {
    out.mutable_outlook()->set_expected_start(job.status.eligible_time());
  } else if (job.IsPending() && job.status.reason() == "Reservation") {
    const Reservation* own = state.FindReservation(job.status.reservation());
    if (own != nullptr && !own->active)
      out.mutable_outlook()->set_expected_start(ToUnix(own->window().begin));
  }
  if (brief) return;
  const int64_t last_event = std::max(job.status.submit_time(), job.status.start_time());
  out.mutable_outlook()->set_examined_time(
      job.bids.empty() ? last_event : std::max(last_event, ToUnix(state.last_pass)));
}

std::string UnavailableReason(const State& state, const Job& job) {
  const Result<NodeSet> required = state.inventory.Resolve(job.spec->required_nodes());
  const NodeSet missing =
      required.ok() ? *required - state.ledger->usable() : state.inventory.NoNodes();
  if (!missing.empty()) return "ReqNodeNotAvail, UnavailableNodes:" + state.inventory.Fold(missing);
  return "Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority "
         "partitions";
}

std::string OwnReason(const State& state, const Job& job) {
  if (job.bids.empty()) return job.status.reason();
  // Of a job's entries, the one that is closest to starting speaks for it.
  sched::Wait wait = sched::Wait::kUnexamined;
  const Rule* rule = nullptr;
  for (const Bid& bid : job.bids) {
    const sched::Wait own = state.planner->queue().Find(bid.rank)->wait;
    if (rule == nullptr && own == sched::Wait::kLimit) rule = bid.excess.rule;
    if (wait == sched::Wait::kUnexamined || (own != sched::Wait::kUnexamined && own < wait))
      wait = own;
  }
  switch (wait) {
    case sched::Wait::kUnexamined:
      break;
    case sched::Wait::kResources:
      return "Resources";
    case sched::Wait::kPriority:
      return "Priority";
    case sched::Wait::kLicenses:
      return "Licenses";
    case sched::Wait::kUnavailable:
      return UnavailableReason(state, job);
    case sched::Wait::kReserved:
      return "ReqNodeNotAvail, May be reserved for other job";
    case sched::Wait::kMaintenance:
      return "ReqNodeNotAvail, Reserved for maintenance";
    case sched::Wait::kLimit:
      return rule->reason;
  }
  return "";
}

}  // namespace

std::string ReasonOf(const State& state, const Job& job) {
  if (job.bids.empty() || !job.status.has_het()) return OwnReason(state, job);
  if (const Job* missing = MissingComponent(state, job)) return missing->status.reason();
  for (const JobId id : ComponentsOf(state, job)) {
    const Job& component = state.jobs.at(id);
    if (std::string reason = OwnReason(state, component); component.IsPending() && !reason.empty())
      return reason;
  }
  return "";
}

void DescribeJob(const State& state, const Job& job, bool brief, v1::Job& out) {
  if (brief) {
    CopyBrief(job, out);
  } else {
    out = MessageOf(job);
  }
  out.mutable_status()->set_reason(ReasonOf(state, job));
  FillOutlook(state, job, brief, out);
}

bool IsHidden(const Partition& partition, const Caller& caller) {
  return !caller.is_operator &&
         (partition.spec.hidden() || !AllowsGroups(partition, caller.groups));
}

const Job* FindReferenced(const State& state, const v1::JobRef& reference) {
  const Result<JobFilter::Reference> parsed = JobFilter::Reference::Parse(reference);
  if (!parsed.ok()) return nullptr;
  const std::vector<JobId> records = RecordsOf(state, *parsed);
  return records.empty() ? nullptr : state.FindJob(records.front());
}

Result<JobListing> JobListing::Create(const State& state, Caller caller,
                                      const v1::ListJobsRequest& request) {
  ASSIGN_OR_RETURN(JobFilter filter, JobFilter::Create(request.filter()));
  JobListing listing(std::move(caller), std::move(filter));
  listing.brief_ = request.brief();
  listing.next_ = JobId{std::min(request.after_id(), UINT32_MAX - 1) + 1};
  if (request.limit() != 0) listing.wanted_ = request.limit();
  listing.is_private_ = state.settings().private_data.Has("jobs");
  const auto& references = listing.filter_.references();
  for (const JobFilter::Reference& reference : references) {
    std::ranges::copy(RecordsOf(state, reference), std::back_inserter(listing.named_));
  }
  std::ranges::sort(listing.named_);
  listing.named_.erase(std::ranges::unique(listing.named_).begin(), listing.named_.end());
  if (references.size() == 1 && listing.named_.empty() &&
      !state.arrays.contains(references[0].id)) {
    return Refusal(Error::kInvalidJobId);
  }
  if (references.empty() && !request.all_partitions()) {
    for (const Partition& partition : state.inventory.partitions) {
      if (IsHidden(partition, listing.caller_))
        listing.hidden_partitions_.push_back(partition.name());
    }
  }
  return listing;
}

void JobListing::Add(const State& state, const Job& job, v1::JobPage& page) const {
  if (!filter_.MatchesState(ShownState(job.status)) || !filter_.Matches(*job.spec, job.status))
    return;
  if (is_private_ && !caller_.MayActOn(job)) return;
  const auto hidden = [&](std::string_view name) {
    return std::ranges::count(hidden_partitions_, name) > 0;
  };
  if (!hidden_partitions_.empty() && std::ranges::all_of(SplitList(job.status.partition()), hidden))
    return;

  v1::Job& out = *page.add_jobs();
  DescribeJob(state, job, brief_, out);
  if (!filter_.Narrow(job.id, *out.mutable_status())) page.mutable_jobs()->RemoveLast();
}

void JobListing::NextPage(const State& state, v1::JobPage& page) {
  const int room = static_cast<int>(std::min<uint32_t>(kPageSize, wanted_));
  if (!filter_.references().empty()) {
    auto id = std::ranges::lower_bound(named_, next_);
    for (; id != named_.end() && page.jobs_size() < room; ++id) {
      if (const Job* job = state.FindJob(*id)) Add(state, *job, page);
    }
    wanted_ -= page.jobs_size();
    done_ = id == named_.end() || wanted_ == 0;
    if (!done_) next_ = *id;
    return;
  }
  auto entry = state.jobs.lower_bound(next_);
  for (int looks = 0;
       entry != state.jobs.end() && page.jobs_size() < room && looks < kMaxLooksPerPage;
       ++entry, ++looks) {
    Add(state, entry->second, page);
  }
  wanted_ -= page.jobs_size();
  done_ = entry == state.jobs.end() || wanted_ == 0;
  if (!done_) next_ = entry->first;
}

}  // namespace sluice::core
