#include "noded/shepherd/task_output.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

namespace sluice::node {
namespace {

constexpr size_t kMaxLine = size_t{64} << 10;
constexpr size_t kMinRead = size_t{4} << 10;
constexpr size_t kMaxTurn = size_t{4} << 20;
// Beyond this much in unfinished lines, they are passed on as they are.
constexpr size_t kMaxPartials = size_t{12} << 20;
constexpr size_t kRecent = size_t{4} << 10;
constexpr int kTerminalCapacity = 256 << 10;

void Remember(std::string_view data, std::string& recent) {
  recent += data.substr(data.size() - std::min(data.size(), kRecent + 1));
  if (recent.size() <= kRecent) return;
  const size_t excess = recent.size() - kRecent;
  const size_t line_end = recent.find('\n', excess - 1);
  recent = recent.substr(line_end < recent.size() - 1 ? line_end + 1 : excess);
  recent.shrink_to_fit();
}

}  // namespace

FromNode OutputMessage(uint32_t rank, bool is_error, std::string data) {
  FromNode message;
  message.mutable_output()->set_rank(rank);
  message.mutable_output()->set_is_error(is_error);
  message.mutable_output()->set_data(std::move(data));
  return message;
}

void TaskOutput::Add(uint32_t rank, bool is_error, Fd source, bool whole_lines) {
  sources_.emplace(rank, Source{rank, is_error, std::move(source), whole_lines});
}

void TaskOutput::Watch(Poller& poller) {
  for (auto& entry : sources_)
    poller.Add(entry.second.fd.get(), POLLIN, [this, &entry] { Read(entry.second); });
}

size_t TaskOutput::Read(Source& source) {
  if (!source.fd.valid()) return 0;
  std::array<char, kMaxLine> buffer;
  const size_t most = std::clamp(kMaxTurn / sources_.size(), kMinRead, buffer.size());
  const ssize_t count = TEMP_FAILURE_RETRY(read(source.fd.get(), buffer.data(), most));
  if (count <= 0) {
    if (count < 0 && errno == EAGAIN) return 0;
    source.fd.Reset();
    Pass(source, "");
    return 0;
  }
  const std::string_view data(buffer.data(), count);
  // Without a newline, this is 0.
  const size_t whole = source.whole_lines ? data.rfind('\n') + 1 : data.size();
  if (whole > 0) Pass(source, data.substr(0, whole));
  source.partial += data.substr(whole);
  partial_bytes_ += data.size() - whole;
  if (source.partial.size() > kMaxLine || partial_bytes_ > kMaxPartials) Pass(source, "");
  return count;
}

// Passes on the unfinished line, with `more` after it.
void TaskOutput::Pass(Source& source, std::string_view more) {
  partial_bytes_ -= source.partial.size();
  std::string data;
  data.swap(source.partial);
  data += more;
  if (data.empty()) return;
  Remember(data, source.recent);
  sink_(OutputMessage(source.rank, source.is_error, std::move(data)));
}

void TaskOutput::Drain(uint32_t rank) {
  for (auto [entry, end] = sources_.equal_range(rank); entry != end; ++entry) {
    Source& source = entry->second;
    if (!source.fd.valid()) continue;
    const int capacity = fcntl(source.fd.get(), F_GETPIPE_SZ);
    queue_.emplace_back(Debt{&source, capacity > 0 ? capacity : kTerminalCapacity});
  }
}

void TaskOutput::Advance() {
  if (Debt* const debt = std::get_if<Debt>(&queue_.front())) {
    const size_t count = Read(*debt->source);
    debt->bytes -= static_cast<int64_t>(count);
    if (count > 0 && debt->bytes > 0) return;
    Pass(*debt->source, "");
  } else {
    sink_(std::get<FromNode>(queue_.front()));
  }
  queue_.pop_front();
}

void TaskOutput::Replay(const Sink& sink) const {
  for (const auto& [rank, source] : sources_) {
    if (!source.recent.empty()) sink(OutputMessage(rank, source.is_error, source.recent));
  }
}

}  // namespace sluice::node
