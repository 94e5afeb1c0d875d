// Feeds the tasks' standard input, each at its own pace.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "common/base/file.h"
#include "noded/shepherd/poller.h"

namespace sluice::node {

class TaskInput {
 public:
  // `sink` is a pipe or a terminal that does not block. Requires that SIGPIPE is blocked.
  void Add(uint32_t rank, Fd sink) { sinks_[rank].fd = std::move(sink); }

  // For one task, or for all. Its size is added to `taken` once none of them has it still to read.
  void Put(std::string data, std::optional<uint32_t> rank, const std::shared_ptr<uint64_t>& taken);

  // Each task gets the end of its input after what it has still to read.
  void End();

  // The task has exited, and must not hold up the others.
  void Close(uint32_t rank);

  void Watch(Poller& poller);

 private:
  struct Sink {
    Fd fd;
    std::deque<std::shared_ptr<const std::string>> pieces;
    size_t written_of_first = 0;
  };

  void Write(Sink& sink) const;

  std::map<uint32_t, Sink> sinks_;
  bool ended_ = false;
};

}  // namespace sluice::node
