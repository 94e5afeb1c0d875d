#include "ctld/store/history_scan.h"

#include "ctld/store/step_table.h"
#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

constexpr size_t kJobsPerPage = 1000;
constexpr size_t kStepsPerPage = 10'000;

constexpr const char* kInWindow =
    "SELECT id, array_id, task, uid FROM jobs WHERE ended = 0 AND submitted <= ?2 UNION ALL "
    "SELECT id, array_id, task, uid FROM jobs WHERE ended >= ?1 AND submitted <= ?2 UNION ALL "
    "SELECT id, array_id, task, uid FROM past_attempts WHERE ended >= ?1 AND submitted <= ?2";
constexpr const char* kOfUser =
    "SELECT id, array_id, task, uid FROM jobs WHERE uid = ?3 AND ended = 0 AND submitted <= ?2 "
    "UNION ALL "
    "SELECT id, array_id, task, uid FROM jobs WHERE uid = ?3 AND ended >= ?1 AND submitted <= ?2 "
    "UNION ALL "
    "SELECT id, array_id, task, uid FROM past_attempts WHERE uid = ?3 AND ended >= ?1 AND "
    "submitted <= ?2";
constexpr const char* kInSpan =
    "SELECT id, array_id, task, uid FROM jobs WHERE id >= ?1 AND id < ?2 AND array_id IS NULL "
    "UNION ALL SELECT id, array_id, task, uid FROM jobs WHERE array_id >= ?1 AND array_id < ?2";
constexpr const char* kNamed =
    "SELECT id, array_id, task, uid FROM jobs WHERE id = ?1 OR array_id = ?1 OR het_id = ?1";

}  // namespace

Result<HistoryScan> HistoryScan::Begin(Database& database, HistoryQuery query, size_t most_noted) {
  HistoryScan scan(std::move(query));
  const core::JobFilter& filter = scan.query_.filter();
  const auto& uids = filter.message().uids();
  const bool may_walk = filter.references().empty();
  const auto note = [&](const Row& row) {
    const std::optional<Candidate> candidate = scan.CandidateOf(row);
    if (!candidate) return Status{};
    scan.unwalked_ = std::min<int64_t>(scan.unwalked_, candidate->submission);
    scan.last_ = std::max<int64_t>(scan.last_, candidate->submission);
    if (!may_walk || scan.candidates_.size() <= most_noted) scan.candidates_.push_back(*candidate);
    return Status{};
  };
  const int64_t start = std::max<int64_t>(scan.query_.start(), 1);
  if (filter.references().empty()) {
    if (uids.empty()) RETURN_IF_REFUSED(database.Scan(kInWindow, {start, scan.query_.end()}, note));
    for (const uint32_t uid : uids)
      RETURN_IF_REFUSED(database.Scan(kOfUser, {start, scan.query_.end(), uid}, note));
  }
  for (const core::JobFilter::Reference& reference : filter.references()) {
    RETURN_IF_REFUSED(database.Run(kNamed, {Raw(reference.id)}, note));
  }
  std::vector<Candidate>& candidates = scan.candidates_;
  if (may_walk && candidates.size() > most_noted) {
    candidates = {};
    return scan;
  }
  scan.unwalked_ = INT64_MAX;
  std::ranges::sort(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  return scan;
}

std::optional<HistoryScan::Candidate> HistoryScan::CandidateOf(const Row& row) const {
  const auto column = [&](int index) { return static_cast<uint32_t>(row.Integer(index)); };
  const auto& uids = query_.filter().message().uids();
  if (!uids.empty() && std::ranges::count(uids, column(3)) == 0) return std::nullopt;
  return Candidate{column(1) != 0 ? column(1) : column(0), column(2), column(0)};
}

Status HistoryScan::WalkOn(Database& database) {
  const int64_t first = std::exchange(unwalked_, unwalked_ + int64_t{kJobsPerPage});
  candidates_.clear();
  next_ = 0;
  RETURN_IF_REFUSED(database.Run(kInSpan, {first, unwalked_}, [&](const Row& row) {
    if (const std::optional<Candidate> candidate = CandidateOf(row))
      candidates_.push_back(*candidate);
    return Status{};
  }));
  std::ranges::sort(candidates_);
  return {};
}

Status HistoryScan::AddAttempts(Database& database, uint32_t id, v1::JobPage& page) const {
  const int first = page.jobs_size();
  bool has_past = false;
  const auto add = [&](const Row& row) -> Status {
    if (page.jobs_size() > first && !query_.all_attempts()) return {};
    v1::Job& job = *page.add_jobs();
    job.set_id(id);
    RETURN_IF_REFUSED(ParseColumn(row, 1, *job.mutable_spec()));
    RETURN_IF_REFUSED(ParseColumn(row, 2, *job.mutable_status()));
    has_past = has_past || job.status().restarts() > 0;
    if (query_.Matches(job)) return AddEndedSteps(database, job);
    page.mutable_jobs()->RemoveLast();
    return {};
  };
  RETURN_IF_REFUSED(database.Run("SELECT id, spec, status FROM jobs WHERE id = ?", {id}, add));
  if (!has_past) return {};
  RETURN_IF_REFUSED(database.Run(
      "SELECT id, spec, status FROM past_attempts WHERE id = ? ORDER BY attempt DESC", {id}, add));
  std::reverse(page.mutable_jobs()->pointer_begin() + first, page.mutable_jobs()->pointer_end());
  return {};
}

Status HistoryScan::NextPage(Database& database, v1::JobPage& page) {
  return database.Transaction([&]() -> Status {
    if (next_ == candidates_.size() && !done()) RETURN_IF_REFUSED(WalkOn(database));
    size_t steps = 0;
    for (const size_t end = std::min(next_ + kJobsPerPage, candidates_.size());
         next_ < end && steps < kStepsPerPage; ++next_) {
      const int first = page.jobs_size();
      RETURN_IF_REFUSED(AddAttempts(database, candidates_[next_].id, page));
      for (int i = first; i < page.jobs_size(); ++i) steps += page.jobs(i).status().steps_size();
    }
    return {};
  });
}

}  // namespace sluice::store
