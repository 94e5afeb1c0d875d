// The "Key=value" words of `scontrol update` and `scontrol create`.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/options/option_table.h"
#include "common/base/strings.h"
#include "sluice/v1/cluster_service.pb.h"
#include "sluice/v1/job_service.pb.h"

namespace sluice::cli {

// A word of scontrol's, which may be shortened to its first `shortest` letters.
struct Keyword {
  std::string_view name;
  size_t shortest;

  bool Matches(std::string_view word) const {
    return word.size() >= shortest && StartsWithIgnoringCase(name, word);
  }
};

// The first row of `table` whose `keyword` matches, or null.
template <typename Row, size_t kCount>
const Row* FindKeyword(const Row (&table)[kCount], std::string_view word) {
  for (const Row& row : table) {
    if (row.keyword.Matches(word)) return &row;
  }
  return nullptr;
}

struct Assignment {
  std::string word;  // As it was written.
  std::string key;
  // The "+" of "Key+=5" or the "-" of "Key-=5", or nothing.
  std::string sign;
  std::string value;
};

// The value of a word without "=" is empty.
Assignment SplitAssignment(const std::string& word);

// Most words without "=" take the next word as their value, as in `update job 7 Nice=5`.
Verdict ParseAssignments(Words words, std::vector<Assignment>& assignments);

// What `scontrol update` was asked to do to jobs. They are named by `ids`, or else by name.
struct JobUpdate {
  std::string ids;
  std::string user;
  v1::UpdateJobsRequest request;
};

Verdict ParseJobUpdate(std::span<const Assignment> assignments, JobUpdate& update);
Verdict ParseNodeUpdate(std::span<const Assignment> assignments, v1::UpdateNodesRequest& request);

}  // namespace sluice::cli
