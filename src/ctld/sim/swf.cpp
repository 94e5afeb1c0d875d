// The Standard Workload Format has a job on each line, as 18 numbers with blanks between them. -1
// is unknown, and lines that start with a semicolon are the header.
#include <algorithm>
#include <array>
#include <cmath>

#include "common/base/strings.h"
#include "ctld/sim/trace.h"

namespace sluice::sim {
namespace {

// Counted from 0. Those after the user are not read.
enum Field : uint8_t {
  kSubmit = 1,
  kRunTime = 3,
  kAllocatedCpus = 4,
  kRequestedCpus = 7,
  kRequestedTime = 8,
  kUser = 11,
  kFields
};
using Record = std::array<int64_t, kFields>;

std::optional<Record> ParseRecord(std::string_view line) {
  constexpr std::string_view kBlanks = " \t";
  Record record{};
  size_t end = 0;
  for (size_t field = 0; field < kFields; ++field) {
    const size_t begin = line.find_first_not_of(kBlanks, end);
    if (begin == line.npos) return std::nullopt;
    end = line.find_first_of(kBlanks, begin);
    // Some logs have fractions of seconds.
    const std::optional<double> value = ParseNumber<double>(line.substr(begin, end - begin));
    if (!value || !std::isfinite(*value)) return std::nullopt;
    record[field] = std::llround(std::clamp<double>(*value, -1, kLargestValue + 1));
  }
  return record;
}

// Returns why the record is of no use, or adds its job.
std::string_view AddJob(const Record& record, size_t line, Trace& trace) {
  const int64_t cpus = record[kRequestedCpus] > 0 ? record[kRequestedCpus] : record[kAllocatedCpus];
  if (record[kSubmit] < 0) return "no submit time";
  if (record[kRunTime] < 0) return "no run time";
  if (cpus <= 0) return "no CPUs";
  if (std::max({record[kSubmit], record[kRunTime], cpus}) > kLargestValue) {
    return "a number is out of range";
  }
  const Field estimate = record[kRequestedTime] > 0 ? kRequestedTime : kRunTime;
  trace.jobs.push_back({.line = line,
                        .submit = Duration{record[kSubmit]},
                        .run_time = Duration{record[kRunTime]},
                        .time_limit = LimitFor(Duration{record[estimate]}),
                        .cpus = static_cast<uint32_t>(cpus),
                        .user = record[kUser] < 0 ? "" : fmt::to_string(record[kUser])});
  return "";
}

}  // namespace

Trace ParseSwf(std::span<const std::string_view> lines) {
  Trace trace;
  for (size_t number = 1; number <= lines.size(); ++number) {
    const std::string_view line = Trim(lines[number - 1]);
    if (line.empty()) continue;
    if (line.starts_with(';') || line.starts_with('#')) {
      const auto [key, value] = SplitOnce(line.substr(1), ':');
      if (value && EqualsIgnoringCase(Trim(key), "MaxProcs")) {
        trace.cpus = ParseNumber<uint32_t>(Trim(*value)).value_or(0);
      }
      continue;
    }
    const std::optional<Record> record = ParseRecord(line);
    const std::string_view fault = record ? AddJob(*record, number, trace) : "not a row of numbers";
    if (!fault.empty()) trace.skips.Add(fault, number);
  }
  return trace;
}

}  // namespace sluice::sim
