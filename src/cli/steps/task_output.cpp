#include "cli/steps/task_output.h"

#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "cli/format/console.h"
#include "cli/format/text.h"

namespace sluice::cli {
namespace {

constexpr size_t kMaxBacklog = size_t{1} << 20;
// Smaller pieces are written together.
constexpr size_t kBatchSize = size_t{1} << 15;

bool AreOneFile(int a, int b) {
  struct stat first {};
  struct stat second {};
  return fstat(a, &first) == 0 && fstat(b, &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

struct TaskOutput::Outlet : std::enable_shared_from_this<Outlet> {
  Outlet(int descriptor, std::shared_ptr<Bell> shared) : fd(descriptor), bell(std::move(shared)) {}

  void Put(std::string data) {
    if (error != 0) return;
    backlog += data.size();
    const std::lock_guard lock(mutex);
    if (!queue.empty() && queue.back().size() + data.size() < kBatchSize) {
      queue.back() += data;
    } else {
      queue.push_back(std::move(data));
    }
    wake.notify_one();
    // It is never joined, since it may be stuck in a write when the command ends.
    if (!std::exchange(has_writer, true)) std::thread(&Outlet::Drain, shared_from_this()).detach();
  }

  void Drain() {
    while (true) {
      std::unique_lock lock(mutex);
      wake.wait(lock, [this] { return closed || !queue.empty(); });
      if (closed) return;
      const std::vector<std::string> pieces = std::exchange(queue, {});
      lock.unlock();
      for (const std::string& piece : pieces) {
        if (error == 0) error = WriteTo(fd, piece);
        const size_t before = backlog.fetch_sub(piece.size());
        if (before >= kMaxBacklog || before == piece.size()) bell->Ring();
      }
    }
  }

  const int fd;
  const std::shared_ptr<Bell> bell;
  std::atomic<size_t> backlog = 0;
  std::atomic<int> error = 0;
  // The task whose labelled line has not ended.
  std::optional<uint32_t> open_line;

  std::mutex mutex;
  std::condition_variable wake;
  std::vector<std::string> queue;
  bool has_writer = false;
  bool closed = false;
};

TaskOutput::TaskOutput(const Options& options) : options_(options) {
  const std::array fds{options.output, options.error, options.messages};
  for (size_t use = 0; use < fds.size(); ++use) {
    for (size_t earlier = 0; earlier < use; ++earlier) {
      if (AreOneFile(fds[earlier], fds[use])) outlets_[use] = outlets_[earlier];
    }
    if (!outlets_[use]) outlets_[use] = std::make_shared<Outlet>(fds[use], bell_);
  }
}

TaskOutput::~TaskOutput() {
  for (const auto& outlet : outlets_) {
    const std::lock_guard lock(outlet->mutex);
    outlet->closed = true;
    outlet->wake.notify_one();
  }
}

void TaskOutput::Write(uint32_t rank, bool is_error, std::string data) {
  Outlet& outlet = *outlets_[is_error ? kError : kOutput];
  if (data.empty() || (!patient_ && outlet.backlog >= kMaxBacklog)) return;
  outlet.Put(options_.label_width == 0 ? std::move(data) : Label(outlet, rank, data));
}

std::string TaskOutput::Label(Outlet& outlet, uint32_t rank, std::string_view data) const {
  const std::string label = fmt::format("{:>{}}: ", rank, options_.label_width);
  std::string lines;
  if (outlet.open_line && outlet.open_line != rank) lines += '\n';
  for (bool goes_on = outlet.open_line == rank; !data.empty(); goes_on = false) {
    const size_t length = std::min(data.find('\n'), data.size() - 1) + 1;
    lines.append(goes_on ? "" : label).append(data.substr(0, length));
    data.remove_prefix(length);
  }
  outlet.open_line = lines.ends_with('\n') ? std::nullopt : std::optional(rank);
  return lines;
}

void TaskOutput::EndTask(uint32_t rank) {
  for (const auto& outlet : outlets_) {
    if (outlet->open_line != rank) continue;
    outlet->open_line.reset();
    outlet->Put("\n");
  }
}

void TaskOutput::Say(std::string_view text) {
  Outlet& outlet = *outlets_[kMessages];
  if (outlet.open_line) EndTask(*outlet.open_line);
  outlet.Put(fmt::format("{}: {}{}\n", ProgramName(), Printable(text), options_.raw ? "\r" : ""));
}

bool TaskOutput::HasRoom() const {
  return !patient_ || std::ranges::all_of(outlets_, [](const auto& outlet) {
    return outlet->backlog < kMaxBacklog;
  });
}

bool TaskOutput::IsWritten() const {
  return std::ranges::all_of(outlets_, [](const auto& outlet) { return outlet->backlog == 0; });
}

int TaskOutput::error() const {
  return std::max<int>(outlets_[kOutput]->error, outlets_[kError]->error);
}

}  // namespace sluice::cli
