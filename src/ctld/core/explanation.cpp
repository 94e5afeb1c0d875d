#include "ctld/core/explanation.h"

#include "common/base/strings.h"
#include "common/notation/time.h"
#include "ctld/core/dependency.h"
#include "ctld/core/job_listing.h"
#include "ctld/core/limits.h"
#include "ctld/core/membership.h"
#include "ctld/core/options.h"
#include "ctld/core/priority.h"
#include "ctld/core/queueing.h"
#include "ctld/core/smaller_request.h"
#include "ctld/core/targets.h"
#include "ctld/sched/search.h"

namespace sluice::core {
namespace {

using Blocker = v1::Explanation::BlockingJob;
using sched::Interval;

constexpr size_t kMaxBlockers = 100;

class Explainer {
 public:
  Explainer(const State& state, const Caller& caller, const Job& job, v1::Explanation& out)
      : state_(state), caller_(caller), job_(job), spec_(job.spec->UnpackDemands()), out_(out) {}

  void Run() {
    // No change of its size helps a job that is not yet its turn.
    const bool eligible = AddOwnLimits();
    const sched::Rank rank = RankOfJob();
    sched::Plan plan = state_.planner->PlanBefore(rank, state_.now);
    NodeSet unavailable = state_.inventory.NoNodes();
    for (const std::string_view name : SplitList(job_.spec->partition())) {
      ExplainPartition(name, eligible, plan, unavailable);
    }
    out_.set_unavailable_nodes(state_.inventory.Fold(unavailable));
    if (const sched::Planner::Place* place = state_.planner->PlaceOf(job_.id))
      Expect(place->placement);
    if (eligible) *out_.mutable_starts_now_with() = FindSmallerRequest(state_, job_, plan);
    if (!job_.bids.empty()) CountJobsAhead(rank);
    ListBlockers();
  }

 private:
  struct Blocking {
    Blocker::Role role = Blocker::RUNNING;
    Interval window;
    NodeSet nodes;
  };

  void AddLimit(std::string_view name, std::string detail) {
    v1::Explanation::BlockingLimit& limit = *out_.add_blocking_limits();
    limit.set_name(std::string(name));
    limit.set_detail(std::move(detail));
  }

  void AddLimit(std::string_view name, const Refusal& refusal) {
    AddLimit(name, refusal.hints().empty() ? refusal.message() : Join(refusal.hints(), "; "));
  }

  void AddLimit(const Excess& excess) {
    AddLimit(excess.rule->name, Describe(state_, excess));
    v1::Explanation::BlockingLimit& limit = *out_.mutable_blocking_limits()->rbegin();
    limit.set_owner(excess.rule->owner);
    limit.set_limit(excess.rule->value);
    limit.set_used(excess.used);
  }

  std::optional<Excess> ExcessIn(const Terms& terms) const {
    if (const auto excess = ExcessNow(state_, *terms.regime, NeedOf(state_, spec_, terms)))
      return excess;
    // The planner has also tried it on actual nodes.
    for (const Bid& bid : job_.bids) {
      if (bid.regime == terms.regime &&
          state_.planner->queue().Find(bid.rank)->wait == sched::Wait::kLimit)
        return bid.excess;
    }
    return std::nullopt;
  }

  Blocking& Block(JobId id, Blocker::Role role, Interval window) {
    return blockers_.try_emplace(id, Blocking{role, window, state_.inventory.NoNodes()})
        .first->second;
  }

  // Returns whether there are none.
  bool AddOwnLimits() {
    const v1::JobStatus& status = job_.status;
    if (status.hold() != v1::JobStatus::HOLD_NONE) {
      AddLimit(status.reason(),
               fmt::format("it is held until {} runs `scontrol release {}`",
                           status.hold() == v1::JobStatus::HOLD_USER ? "its owner" : "an operator",
                           job_.SubmissionId()));
    }
    const records::Condition::Verdict verdict = VerdictOf(job_.notes);
    if (verdict == records::Condition::FAILED) {
      AddLimit("DependencyNeverSatisfied",
               fmt::format("its dependency, {}, can no longer be met", status.dependency()));
    } else if (verdict == records::Condition::UNFULFILLED) {
      AddLimit("Dependency", fmt::format("it waits for {}", status.dependency()));
      AddDependencies();
    }
    if (BeginTime(job_) > state_.now) {
      AddLimit("BeginTime", "it may not start before " + FormatTime(BeginTime(job_)));
    }
    if (status.reason() == "JobArrayTaskLimit") {
      AddLimit(status.reason(),
               fmt::format("its array may run {} tasks at a time", status.array().throttle()));
    }
    return out_.blocking_limits().empty();
  }

  void AddDependencies() {
    for (const records::Condition& condition : job_.notes.conditions()) {
      if (condition.verdict() != records::Condition::UNFULFILLED) continue;
      std::vector<JobId> others = RecordsOf(state_, {JobId{condition.job_id()}});
      if (condition.kind() == records::Condition::SINGLETON) {
        const std::set<JobId>& namesakes = NamesakesOf(state_, job_);
        others.assign(namesakes.begin(), namesakes.lower_bound(job_.id));
      }
      for (const JobId id : others) {
        const Job& other = state_.jobs.at(id);
        if (other.IsDone() ||
            (condition.has_task_id() && !other.tasks.Contains(condition.task_id())))
          continue;
        Block(id, Blocker::DEPENDENCY,
              {FromUnix(other.status.start_time()), FromUnix(other.status.end_time())});
      }
    }
  }

  sched::Rank RankOfJob() const {
    if (!job_.bids.empty()) return std::ranges::min(job_.bids, {}, &Bid::rank).rank;
    const Partition* partition =
        state_.inventory.FindPartition(SplitOnce(job_.spec->partition(), ',').first);
    if (partition == nullptr) return {};
    return {sched::Rank::Precedence(!job_.spec->reservation().empty(), partition->tier(),
                                    PriorityOf(state_, job_, *partition)),
            job_.SubmissionId()};
  }

  Result<std::pair<Terms, std::vector<Option>>> Resolve(const Partition& partition) const {
    RETURN_IF_REFUSED(CheckAccess(state_, spec_, partition));
    ASSIGN_OR_RETURN(Terms terms, ResolveTerms(state_, spec_, partition));
    const Duration waited = state_.now - FromUnix(job_.status.eligible_time());
    ASSIGN_OR_RETURN(std::vector<Option> options, OptionsOf(state_, spec_, terms, waited));
    return std::pair(std::move(terms), std::move(options));
  }

  void ExplainPartition(std::string_view name, bool eligible, sched::Plan& plan,
                        NodeSet& unavailable) {
    const Partition* partition = state_.inventory.FindPartition(name);
    if (partition == nullptr)
      return AddLimit("PartitionConfig", fmt::format("there is no partition {} any more", name));
    const v1::PartitionSpec::State partition_state = partition->spec.state();
    if (partition_state == v1::PartitionSpec::DOWN ||
        partition_state == v1::PartitionSpec::INACTIVE) {
      return AddLimit(
          partition_state == v1::PartitionSpec::DOWN ? "PartitionDown" : "PartitionInactive",
          fmt::format("partition {} starts no jobs until an operator sets it up", name));
    }
    const auto resolved = Resolve(*partition);
    if (!resolved.ok()) return AddLimit(ReasonFor(resolved.refusal()), resolved.refusal());
    const auto& [terms, options] = *resolved;
    if (const std::optional<Breach> breach =
            CheckStanding(state_, spec_, job_.status.boosted(), terms))
      return AddLimit(breach->reason, breach->refusal);
    if (const std::optional<Excess> excess = ExcessIn(terms)) return AddLimit(*excess);

    const bool has_date = job_.status.eligible_time() != 0;
    for (const Option& option : options) {
      if (option.opportunistic) continue;
      const sched::Request request{&option.shape, terms.memory, LengthOf(terms.time_limit)};
      const Time from = std::max({state_.now, BeginTime(job_), option.from});
      const auto placement = has_date ? sched::FitEarliest(plan, request, from) : std::nullopt;
      if (placement &&
          (out_.expected_start() == 0 || ToUnix(placement->window.begin) < out_.expected_start())) {
        Expect(*placement);
      }
      if (option.from > state_.now) AddReservation(option.shape.rights.reservation, {}, true);
      if (!eligible || option.from > state_.now) continue;
      const NodeSet suitable = SuitableNodes(request);
      unavailable |= suitable - state_.ledger->usable();
      FindBlockers(request, suitable & state_.ledger->usable(), plan);
    }
  }

  // Those of its eligible nodes that have enough for at least a part of it.
  NodeSet SuitableNodes(const sched::Request& request) const {
    sched::Shape part{.layout = request.shape->layout, .eligible = request.shape->eligible};
    if (part.layout.max_nodes > 1) {
      part.layout.min_nodes = part.layout.max_nodes = 1;
      if (part.layout.tasks > 0) part.layout.tasks = 1;
      for (sched::GresNeed& need : part.layout.gres)
        need.per_job = std::min<int64_t>(need.per_job, 1);
    }
    std::map<uint32_t, bool> by_type;
    NodeSet suitable = state_.inventory.NoNodes();
    for (const NodeIndex node : part.eligible) {
      const auto [entry, is_new] = by_type.try_emplace(state_.ledger->node(node).type);
      if (is_new) {
        NodeSet one = state_.inventory.NoNodes();
        one.Add(node);
        entry->second = sched::FitEmpty(*state_.ledger, {&part, request.memory}, one).has_value();
      }
      suitable.Set(node, entry->second);
    }
    return suitable;
  }

  void FindBlockers(const sched::Request& request, const NodeSet& nodes, sched::Plan& plan) {
    const sched::Ledger& ledger = *state_.ledger;
    const Interval window{state_.now, state_.now + request.length};
    const auto look_at = [&](NodeIndex index, bool jobs_too) {
      for (const sched::Reservation* reservation : ledger.node(index).reservations) {
        if (reservation->Overlaps(window) &&
            sched::Bars(ledger, *reservation, request.shape->rights))
          AddReservation(reservation->id, nodes, false);
      }
      if (!jobs_too) return;
      const auto add = [&](JobId id, Blocker::Role role, Interval when) {
        Blocking& blocking = Block(id, role, when);
        if (index < ledger.node_count()) blocking.nodes.Add(index);
      };
      for (const sched::Hold& hold : ledger.node(index).holds)
        add(hold.tenant.job, Blocker::RUNNING, {hold.tenant.start, hold.end});
      for (const sched::Claim& claim : plan.claims(index)) {
        if (claim.window.begin < std::max(window.end, FromUnix(out_.expected_start())))
          add(claim.job, Blocker::PLANNED, claim.window);
      }
    };
    if (!sched::LicensesFree(plan, request)) {
      for (const sched::LicenseNeed& need : request.shape->layout.licenses)
        look_at(need.pool, true);
    }
    sched::Shape unlicensed = *request.shape;
    unlicensed.layout.licenses.clear();
    const sched::Request for_nodes{&unlicensed, request.memory, request.length};
    if (sched::FitNow(plan, for_nodes, nodes)) return;
    // Jobs are not to blame where it could not start without them either.
    const bool jobs_too = sched::Obstacle(ledger, for_nodes, state_.now) == sched::Wait::kResources;
    for (const NodeIndex node : nodes) look_at(node, jobs_too);
  }

  void AddReservation(sched::ReservationId id, const NodeSet& nodes, bool own) {
    const Reservation& reservation = *std::ranges::find(state_.reservations, id, &Reservation::id);
    if (std::ranges::count(out_.blocking_reservations(), reservation.name(),
                           &v1::Explanation::BlockingReservation::name) > 0) {
      return;
    }
    v1::Explanation::BlockingReservation& out = *out_.add_blocking_reservations();
    out.set_name(reservation.name());
    out.set_start_time(ToUnix(reservation.window().begin));
    out.set_end_time(ToUnix(reservation.window().end));
    out.set_nodes(state_.inventory.Fold(own ? reservation.nodes : reservation.nodes & nodes));
    out.set_maintenance(reservation.claim.maintenance);
    out.set_own(own);
  }

  void Expect(const sched::Placement& placement) {
    out_.set_expected_start(ToUnix(std::max(placement.window.begin, state_.now)));
    out_.set_expected_nodes(state_.inventory.Fold(placement));
  }

  void CountJobsAhead(const sched::Rank& rank) {
    const uint32_t partition = std::ranges::find(job_.bids, rank, &Bid::rank)->shape->partition;
    out_.set_jobs_ahead(std::ranges::count_if(state_.jobs, [&](const auto& entry) {
      return std::ranges::any_of(entry.second.bids, [&](const Bid& bid) {
        return bid.rank < rank && bid.shape->partition == partition;
      });
    }));
  }

  void ListBlockers() {
    std::vector<std::pair<Time, JobId>> order;
    for (const auto& [id, blocking] : blockers_) order.emplace_back(blocking.window.end, id);
    std::ranges::sort(order);
    const bool is_private = state_.settings().private_data.Has("jobs");
    for (const auto& [end, id] : order) {
      const Job* other = state_.FindJob(id);
      if (other == nullptr || other == &job_ || (is_private && !caller_.MayActOn(*other))) continue;
      if (std::cmp_equal(out_.blocking_jobs_size(), kMaxBlockers)) break;
      const Blocking& blocking = blockers_.at(id);
      Blocker& out = *out_.add_blocking_jobs();
      out.set_job_id(Raw(id));
      out.set_role(blocking.role);
      *out.mutable_user() = other->spec->user();
      out.set_start_time(other->IsActive() ? other->status.start_time()
                                           : ToUnix(blocking.window.begin));
      out.set_end_time(ToUnix(end));
      out.set_nodes(state_.inventory.Fold(blocking.nodes));
    }
  }

  const State& state_;
  const Caller& caller_;
  const Job& job_;
  const v1::JobSpec spec_;
  v1::Explanation& out_;
  std::map<JobId, Blocking> blockers_;
};

std::string PhaseOn(const Node& node, const Job& job) {
  if (!node.connected) return "the node's daemon is not connected";
  const auto found = node.lingering.find({Raw(job.id), job.status.restarts()});
  const v1::AttemptReport& report =
      found != node.lingering.end() ? found->second : v1::AttemptReport::default_instance();
  if (!report.unkillable().empty()) return "a process outlives SIGKILL: " + report.unkillable();
  return report.in_epilog() ? "the Epilog runs" : "its processes are being ended";
}

void AddAwaited(const State& state, const Job& job, v1::Explanation& out) {
  std::map<std::string, NodeSet> phases;
  for (int i = 0; i < job.status.shares_size(); ++i) {
    if (job.status.shares(i).released() || job.nodes[i] == kNoNode) continue;
    const std::string phase = PhaseOn(state.inventory.nodes[job.nodes[i]], job);
    phases.try_emplace(phase, state.inventory.NoNodes()).first->second.Add(job.nodes[i]);
  }
  for (const auto& [phase, nodes] : phases) {
    v1::Explanation::Awaited& awaited = *out.add_awaited();
    awaited.set_nodes(state.inventory.Fold(nodes));
    awaited.set_phase(phase);
  }
}

}  // namespace

Result<v1::Explanation> Explain(const State& state, const Caller& caller,
                                const v1::JobRef& reference) {
  const Job* job = FindReferenced(state, reference);
  if (job == nullptr || (state.settings().private_data.Has("jobs") && !caller.MayActOn(*job)))
    return Refusal(Error::kInvalidJobId).Hint("`sacct -j` shows jobs that have left the queue");
  v1::Explanation explanation;
  DescribeJob(state, *job, false, *explanation.mutable_job());
  if (job->IsPending()) Explainer(state, caller, *job, explanation).Run();
  if (job->status.completing()) AddAwaited(state, *job, explanation);
  return explanation;
}

}  // namespace sluice::core
