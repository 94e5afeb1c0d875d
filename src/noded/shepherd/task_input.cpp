#include "noded/shepherd/task_input.h"

#include <unistd.h>

#include <cerrno>

namespace sluice::node {

void TaskInput::Put(std::string data, std::optional<uint32_t> rank,
                    const std::shared_ptr<uint64_t>& taken) {
  if (data.empty()) return;
  const std::shared_ptr<const std::string> piece(new std::string(std::move(data)),
                                                 [taken](const std::string* done) {
                                                   *taken += done->size();
                                                   delete done;
                                                 });
  for (auto& [each, sink] : sinks_) {
    if (!sink.fd.valid() || rank.value_or(each) != each) continue;
    sink.pieces.push_back(piece);
    Write(sink);
  }
}

void TaskInput::End() {
  ended_ = true;
  for (auto& [rank, sink] : sinks_) Write(sink);
}

void TaskInput::Close(uint32_t rank) {
  if (const auto found = sinks_.find(rank); found != sinks_.end()) found->second = Sink();
}

void TaskInput::Watch(Poller& poller) {
  for (auto& entry : sinks_) {
    if (entry.second.pieces.empty()) continue;
    poller.Add(entry.second.fd.get(), POLLOUT, [this, &entry] { Write(entry.second); });
  }
}

void TaskInput::Write(Sink& sink) const {
  while (!sink.pieces.empty()) {
    const std::string& piece = *sink.pieces.front();
    const ssize_t count = write(sink.fd.get(), piece.data() + sink.written_of_first,
                                piece.size() - sink.written_of_first);
    if (count < 0) {
      // A terminal that nobody has open stays full, and would wake the loop for ever.
      pollfd state{sink.fd.get()};
      if (errno != EAGAIN || poll(&state, 1, 0) > 0) sink = Sink();
      return;
    }
    sink.written_of_first += count;
    if (sink.written_of_first < piece.size()) continue;
    sink.pieces.pop_front();
    sink.written_of_first = 0;
  }
  if (ended_) sink.fd.Reset();
}

}  // namespace sluice::node
