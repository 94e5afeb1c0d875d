#include "ctld/core/queueing.h"

#include "common/base/strings.h"
#include "ctld/core/dependency.h"
#include "ctld/core/job_timers.h"
#include "ctld/core/limits.h"
#include "ctld/core/membership.h"
#include "ctld/core/options.h"
#include "ctld/core/priority.h"
#include "ctld/core/usage.h"

namespace sluice::core {
namespace {

const sched::Shape* Intern(State& state, sched::Shape shape) {
  const auto entry = state.shapes.try_emplace(std::move(shape), 0).first;
  ++entry->second;
  return &entry->first;
}

void Release(State& state, const sched::Shape* shape) {
  const auto entry = state.shapes.find(*shape);
  if (--entry->second > 0) return;
  state.planner->ForgetShape(shape);
  state.shapes.erase(entry);
}

// How many of the record's tasks could start now.
uint32_t Startable(const State& state, const Job& job) {
  if (!job.InArray()) return 1;
  const Array& array = state.arrays.at(job.SubmissionId());
  const size_t room =
      array.throttle == 0 ? kUnlimited : array.throttle - std::min(array.throttle, array.started);
  return std::min(job.tasks.size(), room);
}

// What keeps the job from being eligible.
std::string_view Ineligibility(const State& state, const Job& job) {
  if (job.status.hold() != v1::JobStatus::HOLD_NONE) {
    if (!job.notes.hold_reason().empty()) return job.notes.hold_reason();
    return job.status.hold() == v1::JobStatus::HOLD_USER ? "JobHeldUser" : "JobHeldAdmin";
  }
  const records::Condition::Verdict verdict = VerdictOf(job.notes);
  if (verdict == records::Condition::FAILED) return "DependencyNeverSatisfied";
  if (verdict == records::Condition::UNFULFILLED) return "Dependency";
  return BeginTime(job) > state.now ? "BeginTime" : "";
}

void SetEligibleTime(State& state, Job& job, std::string_view ineligibility) {
  int64_t time = job.status.eligible_time();
  if (ineligibility == "BeginTime") {
    time = ToUnix(BeginTime(job));
  } else if (!ineligibility.empty()) {
    time = 0;
  } else if (time == 0 || time > ToUnix(state.now)) {
    time = ToUnix(state.now);
  }
  if (time == job.status.eligible_time()) return;
  job.status.set_eligible_time(time);
  state.Touch(job);
}

// Returns why the job cannot run in the partition, or adds its entries for it.
std::string_view AddEntries(State& state, Job& job, const Partition& partition,
                            std::vector<sched::Entry>& entries) {
  const v1::JobSpec spec = job.spec->UnpackDemands();
  if (partition.spec.state() == v1::PartitionSpec::DOWN) return "PartitionDown";
  if (partition.spec.state() == v1::PartitionSpec::INACTIVE) return "PartitionInactive";
  const Result<Terms> terms = ResolveTerms(state, spec, partition);
  if (!terms.ok()) return "BadConstraints";
  if (const std::optional<Breach> breach = CheckStanding(state, spec, job.status.boosted(), *terms))
    return breach->reason;
  const Regime& regime = *terms->regime;
  Bid bid;
  if (!regime.rules.empty()) {
    bid = {.regime = &regime, .need = std::make_shared<Need>(NeedOf(state, spec, *terms))};
    if (const std::optional<Excess> excess = ExcessOfJob(regime, *bid.need))
      return excess->rule->reason;
  }
  Result<std::vector<Option>> options =
      OptionsOf(state, spec, *terms, state.now - FromUnix(job.status.eligible_time()));
  if (!options.ok()) return ReasonFor(options.refusal());
  std::erase_if(*options, [&](const Option& option) { return option.from > state.now; });
  if (options->empty()) return "Reservation";

  const Duration length = LengthOf(terms->time_limit);
  const uint32_t priority = PriorityOf(state, job, partition);
  const Rule* threshold = regime.Find(v1::Limit::MIN_PRIO_THRESHOLD);
  const bool reserves =
      !regime.Has(v1::Qos::NO_RESERVE) && (threshold == nullptr || priority >= threshold->value);
  for (Option& option : *options) {
    job.bids_expire = std::min(job.bids_expire, option.until);
    const bool reserved = option.shape.rights.reservation != sched::ReservationId::kNone;
    entries.push_back(
        {.rank = {.precedence = sched::Rank::Precedence(reserved, partition.tier(), priority),
                  .submission =
                      job.notes.order() != 0 ? JobId{job.notes.order()} : job.SubmissionId(),
                  .task = job.InArray() ? job.tasks.first() : 0,
                  .job = job.id,
                  .alternative = static_cast<uint32_t>(entries.size())},
         .request = {Intern(state, std::move(option.shape)), terms->memory, length},
         .min_length =
             spec.time_min() > 0 ? std::min<Duration>(length, Minutes{spec.time_min()}) : length,
         .opportunistic = option.opportunistic,
         .reserves = reserves,
         .limited = bid.regime != nullptr});
    bid.rank = entries.back().rank;
    bid.shape = entries.back().request.shape;
    job.bids.push_back(bid);
  }
  return "";
}

bool WantsOwnNodes(const JobRecord& job) {
  return job.status.sharing() == v1::JobSpec::SHARING_EXCLUSIVE_USER;
}

}  // namespace

void Dequeue(State& state, Job& job) {
  state.planner->Withdraw(job.id);
  job.bids_expire = sched::kNever;
  for (const Bid& bid : std::exchange(job.bids, {})) {
    state.planner->queue().Remove(bid.rank);
    Release(state, bid.shape);
  }
}

void Enqueue(State& state, Job& job) {
  if (WantsOwnNodes(job) && !state.users_differ) return RebuildQueue(state);
  if (!job.bids.empty()) state.planner->Invalidate();
  Dequeue(state, job);

  std::string_view reason = Ineligibility(state, job);
  SetEligibleTime(state, job, reason);
  Recount(state, job);
  const uint32_t copies = Startable(state, job);
  if (reason.empty() && copies == 0) reason = "JobArrayTaskLimit";

  const bool eligible = reason.empty();
  std::vector<sched::Entry> entries;
  uint32_t priority = 1;
  for (const std::string_view name : SplitList(job.spec->partition())) {
    const Partition* partition = state.inventory.FindPartition(name);
    if (partition != nullptr) priority = std::max(priority, PriorityOf(state, job, *partition));
    if (!eligible) continue;
    const std::string_view obstacle =
        partition == nullptr ? "PartitionConfig" : AddEntries(state, job, *partition, entries);
    if (reason.empty()) reason = obstacle;
  }
  for (sched::Entry& entry : entries) {
    entry.copies = copies;
    entry.has_siblings = entries.size() > 1;
    entry.in_gang = job.status.has_het();
    state.planner->queue().Add(entry);
  }
  if (!entries.empty()) reason = "";
  if (reason != job.status.reason()) job.status.set_reason(std::string(reason));
  job.status.set_priority(job.status.hold() == v1::JobStatus::HOLD_NONE ? priority : 0);
  ArmTimer(state, job);
}

void RebuildQueue(State& state) {
  const Settings& settings = state.settings();
  const Parameters& parameters = settings.scheduler_parameters;
  sched::Policy policy{.backfill = settings.backfill,
                       .shortest_first = EqualsIgnoringCase(
                           parameters.Value("backfill_order").value_or(""), "shortest")};
  policy.reserve_depth =
      std::min<int64_t>(parameters.Number("reserve_depth", policy.reserve_depth), kUnlimited);
  state.users_differ = false;
  for (const Partition& partition : state.inventory.partitions) {
    policy.partitions.push_back(partition.nodes);
    state.users_differ |= partition.spec.exclusive_user();
  }
  state.planner = std::make_unique<sched::Planner>(*state.ledger, std::move(policy));
  state.shapes.clear();
  ForgetPlaces(state);
  for (auto& [id, job] : state.jobs) {
    job.bids.clear();
    state.users_differ |= !job.IsDone() && WantsOwnNodes(job);
  }
  for (auto& [id, job] : state.jobs) {
    if (job.IsPending()) Enqueue(state, job);
  }
}

void RefreshPriorities(State& state, uint64_t work) {
  constexpr uint64_t kWorkPerJob = 20;
  auto next = state.jobs.lower_bound(*state.refresh_from);
  for (uint64_t left = std::max<uint64_t>(work / kWorkPerJob, 1);
       left > 0 && next != state.jobs.end(); --left, ++next) {
    Job& job = next->second;
    if (job.IsPending() && job.status.eligible_time() != 0) Enqueue(state, job);
  }
  state.refresh_from = next == state.jobs.end() ? std::nullopt : std::optional(next->first);
}

void ApplyThrottle(State& state, const Array& array) {
  for (const JobId id : array.pending) {
    Job& job = state.jobs.at(id);
    const uint32_t copies = Startable(state, job);
    if (copies == 0 || job.bids.empty()) {
      // Out of the queue without disturbing a pass that has just started the array's other tasks.
      Dequeue(state, job);
      Enqueue(state, job);
    }
    for (const Bid& bid : job.bids) state.planner->queue().Find(bid.rank)->copies = copies;
  }
}

}  // namespace sluice::core
