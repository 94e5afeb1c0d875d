// The "Key=value" records of `scontrol show`.
#pragma once

#include <string>

#include "cli/format/job_row.h"
#include "sluice/v1/cluster.pb.h"

namespace sluice::cli {

struct RecordStyle {
  bool one_line = false;
  bool details = false;
};

// Builds one record from its lines.
class Record {
 public:
  explicit Record(RecordStyle style) : style_(style) {}

  template <typename... Args>
  void Line(fmt::format_string<Args...> format, Args&&... args) {
    if (!text_.empty()) text_ += style_.one_line ? " " : "\n   ";
    Extend(format, std::forward<Args>(args)...);
  }

  // Adds to the latest line.
  template <typename... Args>
  void Extend(fmt::format_string<Args...> format, Args&&... args) {
    text_ += Printable(fmt::format(format, std::forward<Args>(args)...));
  }

  // A line that is there only if it has a value.
  void Optional(std::string_view key, std::string_view value) {
    if (!value.empty()) Line("{}={}", key, value);
  }

  bool details() const { return style_.details; }
  std::string Finish() && { return std::move(text_) + (style_.one_line ? "\n" : "\n\n"); }

 private:
  RecordStyle style_;
  std::string text_;
};

std::string JobRecord(const JobRow& row, RecordStyle style);
std::string StepRecord(const JobRow& row, RecordStyle style);
std::string NodeRecord(const v1::Node& node, RecordStyle style);
std::string PartitionRecord(const v1::Partition& partition, RecordStyle style);

}  // namespace sluice::cli
