#include "ctld/store/history_scan.h"

#include "ctld/store/tables.h"

namespace sluice::store {
namespace {

constexpr size_t kJobsPerPage = 1000;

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
constexpr const char* kNamed =
    "SELECT id, array_id, task, uid FROM jobs WHERE id = ?1 OR array_id = ?1";

}  // namespace

Result<HistoryScan> HistoryScan::Begin(Database& database, HistoryQuery query) {
  HistoryScan scan(std::move(query));
  const core::JobFilter& filter = scan.query_.filter();
  const auto& uids = filter.message().uids();
  const auto note = [&](const Row& row) {
    const auto column = [&](int index) { return static_cast<uint32_t>(row.Integer(index)); };
    if (uids.empty() || std::ranges::count(uids, column(3)) > 0) {
      scan.candidates_.push_back({column(1) != 0 ? column(1) : column(0), column(2), column(0)});
    }
    return Status{};
  };
  const int64_t start = std::max<int64_t>(scan.query_.start(), 1);
  if (filter.references().empty()) {
    if (uids.empty()) RETURN_IF_REFUSED(database.Run(kInWindow, {start, scan.query_.end()}, note));
    for (const uint32_t uid : uids)
      RETURN_IF_REFUSED(database.Run(kOfUser, {start, scan.query_.end(), uid}, note));
  }
  for (const core::JobFilter::Reference& reference : filter.references()) {
    RETURN_IF_REFUSED(database.Run(kNamed, {Raw(reference.id)}, note));
  }
  std::vector<Candidate>& candidates = scan.candidates_;
  std::ranges::sort(candidates);
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  return scan;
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
    if (!query_.Matches(job)) page.mutable_jobs()->RemoveLast();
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
    for (const size_t end = std::min(next_ + kJobsPerPage, candidates_.size()); next_ < end;
         ++next_) {
      RETURN_IF_REFUSED(AddAttempts(database, candidates_[next_].id, page));
    }
    return {};
  });
}

}  // namespace sluice::store
