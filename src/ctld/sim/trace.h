// A log of past jobs, in the Standard Workload Format or as `sacct -P` prints it.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"
#include "common/base/types.h"

namespace sluice::sim {

// A count of 0, or an empty name, is not known.
struct TraceJob {
  size_t line = 0;
  // From any origin that all the jobs share.
  Duration submit{0};
  Duration run_time{0};
  // In minutes, or kUnlimited. Absent if the job took its partition's.
  std::optional<uint32_t> time_limit;
  uint32_t cpus = 0;
  uint32_t nodes = 0;
  uint32_t gpus = 0;
  // Of the whole job.
  Mebibytes memory = 0;
  std::string user;
  std::string partition;
};

// The records that were left out, by the reason.
class Skips {
 public:
  struct Tally {
    size_t count = 0;
    size_t first_line = SIZE_MAX;
  };

  void Add(std::string_view reason, size_t line);
  size_t total() const { return total_; }
  const std::map<std::string, Tally>& by_reason() const { return by_reason_; }

  // A line for each reason.
  std::vector<std::string> InWords() const;
  // Adds those lines as hints.
  Refusal Explain(Refusal refusal) const;

 private:
  size_t total_ = 0;
  std::map<std::string, Tally> by_reason_;
};

struct Trace {
  // In the order of submission.
  std::vector<TraceJob> jobs;
  Skips skips;
  // The size of the machine, if the trace says.
  uint32_t cpus = 0;
};

// The file may be gzipped, and "-" is standard input. One without any usable job is refused.
Result<Trace> ReadTrace(const std::string& path);
Result<Trace> ParseTrace(std::string_view text);

// The two formats. `lines[i]` is line i + 1.
Trace ParseSwf(std::span<const std::string_view> lines);
Result<Trace> ParseSacct(std::span<const std::string_view> lines, char delimiter);
// Nothing if the lines are not sacct's.
std::optional<char> SacctDelimiter(std::span<const std::string_view> lines);

// The limit of a job that asked for `length`: whole minutes, and at least one.
uint32_t LimitFor(Duration length);

// Times and counts beyond this are taken for damage.
inline constexpr int64_t kLargestValue = 4'000'000'000;

}  // namespace sluice::sim
