// The command's standard input, or a file, on its way to tasks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "cli/steps/node_links.h"
#include "cli/steps/step_layout.h"

namespace sluice::cli {

class TaskInput {
 public:
  // A negative `fd` is no input at all.
  TaskInput(int fd, std::optional<uint32_t> only_rank, const StepLayout& layout);

  // What to poll for reading, or -1 while a node is behind, or the terminal is another job's.
  int Wanted(const NodeLinks& links) const;

  // Reads once, and sends that on.
  void Forward(NodeLinks& links);

  // A part gets input from when it has first taken some, if only 0 bytes.
  void Taken(size_t part, uint64_t bytes) { taken_[part] = bytes; }

 private:
  int fd_;
  bool is_terminal_;
  std::vector<bool> reads_;
  std::vector<std::optional<uint64_t>> taken_;
  uint64_t sent_ = 0;
};

}  // namespace sluice::cli
