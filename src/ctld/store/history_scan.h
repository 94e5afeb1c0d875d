#pragma once

#include <vector>

#include "ctld/store/database.h"
#include "ctld/store/history_query.h"

namespace sluice::store {

// Notes from the indexes which jobs could match a query, and then reads them a page at a time.
class HistoryScan {
 public:
  static Result<HistoryScan> Begin(Database& database, HistoryQuery query);

  bool done() const { return next_ == candidates_.size(); }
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

  Status AddAttempts(Database& database, uint32_t id, v1::JobPage& page) const;

  HistoryQuery query_;
  std::vector<Candidate> candidates_;
  size_t next_ = 0;
};

}  // namespace sluice::store
