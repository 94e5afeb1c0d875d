// The columns of sacct and sstat, and how they lay them out.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/format/console.h"
#include "cli/format/job_row.h"

namespace sluice::cli {

struct HistoryField {
  enum Scope : uint8_t { kJobs = 1, kSteps = 2, kBoth = 3 };

  std::string_view name;
  int width;  // Negative for text on the left.
  // The rows that it is not empty in.
  Scope scope = kBoth;
  // Null for what Sluice does not record.
  std::string (*text)(const JobRow&) = nullptr;
};

std::span<const HistoryField> HistoryFields();

// For --helpformat.
Verdict PrintFieldNames(std::span<const HistoryField> fields);

// How the job was started; empty if it was not.
std::string_view SchedulerFlag(const v1::JobStatus& status);

class HistoryLayout {
 public:
  explicit HistoryLayout(std::span<const HistoryField> fields = HistoryFields())
      : fields_(fields) {}

  // "JobID,State%20,JobName%-30". Any start of a name will do.
  Verdict SetColumns(std::string_view format);

  // Cells are no longer padded or cut, and have this between them, or after each of them.
  void SetDelimiter(std::string delimiter, bool after_last);

  std::string Header() const;
  std::string Line(const JobRow& row) const;

 private:
  struct Column {
    const HistoryField* field;
    CellShape shape;
  };

  template <typename TextOf>
  std::string Compose(const TextOf& text_of, bool mark_cuts) const;

  std::span<const HistoryField> fields_;
  std::vector<Column> columns_;
  std::optional<std::string> delimiter_;
  bool after_last_ = true;
};

}  // namespace sluice::cli
