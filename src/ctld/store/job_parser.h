// Parsing is most of the time that a long queue takes to load, so it is spread over threads.
#pragma once

#include <deque>
#include <future>
#include <vector>

#include "ctld/core/job.h"
#include "ctld/store/database.h"

namespace sluice::store {

class JobParser {
 public:
  // Takes a row of the columns id, spec, status and notes. `job` must stay where it is, and be left
  // alone, until Finish has returned or the parser is gone. A failure may be an earlier row's.
  Status Add(const Row& row, core::JobRecord& job);
  Status Finish();

 private:
  struct Batch {
    struct Item {
      core::JobRecord* job;
      size_t spec_size, status_size, notes_size;
    };

    Status Parse() const;

    std::vector<Item> items;
    std::vector<char> bytes;
  };

  Status AwaitAllBut(size_t count);

  Batch batch_;
  std::deque<std::future<Status>> parsing_;
};

Refusal DamagedJob(int64_t id);

}  // namespace sluice::store
