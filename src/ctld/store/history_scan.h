#pragma once

#include <vector>

#include "ctld/store/database.h"
#include "ctld/store/history_query.h"

namespace sluice::store {

// Notes from the indexes which jobs could match a query, and then reads them a page at a time. If
// they are too many to note, it walks through their span of ids instead, so its memory is bounded.
class HistoryScan {
 public:
  static Result<HistoryScan> Begin(Database& database, HistoryQuery query,
                                   size_t most_noted = 100'000);

  bool done() const { return next_ == candidates_.size() && unwalked_ > last_; }
  Status NextPage(Database& database, v1::JobPage& page);

 private:
  // Sorts as the jobs are listed.
  struct Candidate {
    uint32_t submission;
    uint32_t task;
    uint32_t id;

    auto operator<=>(const Candidate&) const = default;
  };

  explicit HistoryScan(HistoryQuery query) : query_(std::move(query)) {}

  // From the columns id, array_id, task and uid. Nothing if it is of another user.
  std::optional<Candidate> CandidateOf(const Row& row) const;
  Status WalkOn(Database& database);
  Status AddAttempts(Database& database, uint32_t id, v1::JobPage& page) const;

  HistoryQuery query_;
  std::vector<Candidate> candidates_;
  size_t next_ = 0;
  // The ids of jobs and arrays that are yet to be walked through.
  int64_t unwalked_ = INT64_MAX;
  int64_t last_ = 0;
};

}  // namespace sluice::store
