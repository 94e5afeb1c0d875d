// Reads what tasks write, and passes it on in whole lines and in bounded memory.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <variant>

#include "common/base/file.h"
#include "noded/shepherd/poller.h"
#include "sluice/node/step_link.pb.h"

namespace sluice::node {

class TaskOutput {
 public:
  using Sink = std::function<void(const FromNode&)>;

  explicit TaskOutput(Sink sink) : sink_(std::move(sink)) {}

  // `source` is a pipe or a terminal that does not block.
  void Add(uint32_t rank, bool is_error, Fd source, bool whole_lines);

  // For as long as this is left out, the tasks wait. One turn reads a few megabytes at most.
  void Watch(Poller& poller);

  // These two queue work for Advance: to pass on all that a task has written so far, without
  // waiting for children that keep its pipes open, and then to pass on a message.
  void Drain(uint32_t rank);
  void Then(FromNode message) { queue_.emplace_back(std::move(message)); }

  // Does a piece of that work. Requires that there is some.
  void Advance();
  bool idle() const { return queue_.empty(); }

  // The latest lines of each stream.
  void Replay(const Sink& sink) const;

 private:
  struct Source {
    uint32_t rank = 0;
    bool is_error = false;
    Fd fd;
    bool whole_lines = true;
    std::string partial;
    std::string recent;
  };

  struct Debt {
    Source* source;
    // No more than this can have been in the pipe.
    int64_t bytes;
  };

  // Returns how many bytes there were.
  size_t Read(Source& source);
  void Pass(Source& source, std::string_view more);

  const Sink sink_;
  std::multimap<uint32_t, Source> sources_;
  std::deque<std::variant<Debt, FromNode>> queue_;
  size_t partial_bytes_ = 0;
};

FromNode OutputMessage(uint32_t rank, bool is_error, std::string data);

}  // namespace sluice::node
