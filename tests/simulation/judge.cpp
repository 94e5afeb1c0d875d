#include "tests/simulation/judge.h"

#include <bitset>

#include "ctld/core/accounting.h"

namespace sluice::simulation {
namespace {

// What is taken of one node.
struct Load {
  // False if it does not fit.
  bool Add(const v1::NodeShare& share) {
    bool fits = (memory += share.memory()) <= kMemoryPerNode;
    for (const uint32_t cpu : IndexSet::Parse(share.cpu_ids(), kCpusPerNode).value().ToVector()) {
      fits = fits && !cpus[cpu];
      cpus.set(cpu);
    }
    return fits;
  }

  std::bitset<kCpusPerNode> cpus;
  int64_t memory = 0;
};

AttemptId AttemptOf(const core::JobRecord& job) { return {job.id, job.status.restarts()}; }

int64_t CpuSeconds(const core::JobRecord& job, Time now) {
  if (job.status.shares().empty()) return 0;
  const int64_t end = job.HasEnded() ? job.status.end_time() : ToUnix(now);
  return job.status.cpus() * (end - job.status.start_time());
}

}  // namespace

void Judge::Fail(std::string what) {
  world_.Note("VIOLATION " + what);
  if (violation_.empty()) violation_ = std::move(what);
}

void Judge::Committed(const core::Changes& changes) {
  for (const core::JobRecord& job : changes.past_attempts) {
    past_cpu_seconds_[AttemptOf(job)] = CpuSeconds(job, {});
    ++world_.tally["requeue"];
  }
  for (const core::JobRecord& job : changes.jobs) {
    stored_.insert_or_assign(job.id, job);
    const JobId first = submissions_.emplace(job.spec->name(), job.SubmissionId()).first->second;
    if (first != job.SubmissionId())
      Fail(fmt::format("duplicate: one request has made jobs {} and {}", first, job.id));
    if (job.HasEnded()) CheckOutcome(job);
  }
}

void Judge::CheckOutcome(const core::JobRecord& job) {
  const v1::JobState state = job.status.state();
  ++world_.tally[v1::JobState_Name(state)];
  if (state != v1::JOB_COMPLETED && job.status.reason() != "NonZeroExitCode") return;
  const auto exit = exits_.find(AttemptOf(job));
  if (exit == exits_.end() || exit->second != job.status.exit().code())
    Fail(fmt::format("outcome: the script of job {} did not end as is recorded", job.id));
}

void Judge::CheckRestored(const core::State& state) {
  for (const auto& [id, stored] : stored_) {
    const core::Job* job = state.FindJob(id);
    if (job == nullptr || AttemptOf(*job) < AttemptOf(stored) ||
        (!stored.IsPending() && AttemptOf(*job) == AttemptOf(stored) &&
         job->status.state() != stored.status.state())) {
      Fail(fmt::format("lost: job {} is not as it was committed", id));
    }
  }
}

void Judge::Check(const core::State& state) {
  for (const JobId id : confirmed_) {
    if (state.FindJob(id) == nullptr) Fail(fmt::format("lost: job {} was confirmed", id));
  }
  std::map<std::string_view, Load> loads;
  int licenses = 0;
  for (const auto& [id, job] : state.jobs) {
    if (job.IsPending() || job.IsDone()) continue;
    licenses += job.IsActive() && !job.spec->licenses().empty() ? 1 : 0;
    for (const v1::NodeShare& share : job.status.shares()) {
      if (!share.released() && !loads[share.node()].Add(share))
        Fail(fmt::format("oversubscribed: job {} on {}", id, share.node()));
    }
  }
  if (licenses > kLicenses) Fail("oversubscribed: the licenses");
  CheckUsage(state);
}

void Judge::CheckUsage(const core::State& state) {
  const auto& associations = state.book->records().associations();
  const core::Meter& meter = state.accounting->MeterOf(associations.Get(0));
  std::map<AttemptId, int64_t> seconds = past_cpu_seconds_;
  int64_t held = 0;
  for (const auto& [id, job] : state.jobs) {
    // The attempt before has yet to be committed.
    if (job.status.restarts() > 0 && !seconds.contains({id, job.status.restarts() - 1})) return;
    seconds[AttemptOf(job)] = CpuSeconds(job, state.now);
    held += job.IsPending() || job.IsDone() ? 0 : job.status.cpus();
  }
  int64_t sum = 0;
  for (const auto& [attempt, amount] : seconds) sum += amount;
  const double used = meter.UsedBy(core::kCpuDimension, state.now);
  if (held != meter.dimensions[core::kCpuDimension].held)
    Fail("usage: the CPUs that count as held are not those of the jobs");
  if (std::abs(used - static_cast<double>(sum)) > 0.5)
    Fail(fmt::format("usage: {} CPU seconds are charged, and the jobs have had {}", used, sum));
}

bool Judge::AllDone() const {
  return std::ranges::all_of(stored_, [](const auto& entry) { return entry.second.IsDone(); });
}

void Judge::Occupied(AttemptId attempt, const v1::NodeShare& share) {
  auto& occupants = occupants_[share.node()];
  occupants[attempt] = share;
  Load load;
  for (const auto& [other, theirs] : occupants) {
    if (load.Add(theirs)) continue;
    Fail(fmt::format("reused: job {} has what another has not left on {}", attempt.first,
                     share.node()));
  }
}

void Judge::Emptied(AttemptId attempt, const std::string& node) { occupants_[node].erase(attempt); }

bool Judge::AllEmpty() const {
  return std::ranges::all_of(occupants_, [](const auto& entry) { return entry.second.empty(); });
}

void Judge::ScriptStarted(AttemptId attempt) {
  world_.Note(fmt::format("the script of job {}.{} starts", attempt.first, attempt.second));
  if (!started_.insert(attempt).second)
    Fail(fmt::format("twice: attempt {} of job {} starts again", attempt.second, attempt.first));
}

void Judge::ToldToEnd(AttemptId attempt) {
  const auto job = stored_.find(attempt.first);
  if (job != stored_.end() && AttemptOf(job->second) == attempt && job->second.IsActive() &&
      std::ranges::none_of(job->second.status.shares(), &v1::NodeShare::released)) {
    Fail(fmt::format("killed: job {} is running, as far as the store knows", attempt.first));
  }
}

}  // namespace sluice::simulation
