#include "ctld/rpc/switchboard.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>

namespace sluice::rpc {
namespace {

// Large requests are refused first, so that they cannot crowd out the usual ones.
constexpr size_t kUsualCall = size_t{64} << 10;
constexpr size_t kBudgetOfLargeCalls = size_t{256} << 20;
constexpr size_t kBudget = size_t{512} << 20;

thread_local Switchboard::Shift* current_shift = nullptr;

}  // namespace

Switchboard::Shift::Shift(const Switchboard& board) : board_(board) { current_shift = this; }

Switchboard::Shift::~Shift() {
  while (!tasks_.empty()) {
    for (const Task& task : std::exchange(tasks_, {})) task();
  }
  current_shift = nullptr;
}

Switchboard::Switchboard(size_t max_message_size, std::function<void(CallPtr)> serve)
    : max_message_size(max_message_size),
      serve(std::move(serve)),
      epoll(epoll_create1(EPOLL_CLOEXEC)),
      bell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {}

void Switchboard::Post(Task task) {
  if (current_shift != nullptr && &current_shift->board_ == this)
    return current_shift->tasks_.push_back(std::move(task));
  const std::lock_guard lock(mutex_);
  if (is_closed_) return;
  if (posted_.empty()) eventfd_write(bell.get(), 1);
  posted_.push_back(std::move(task));
}

void Switchboard::RunPosted() {
  eventfd_t rings = 0;
  eventfd_read(bell.get(), &rings);
  std::unique_lock lock(mutex_);
  const std::vector<Task> tasks = std::exchange(posted_, {});
  lock.unlock();
  for (const Task& task : tasks) task();
}

void Switchboard::Close() {
  std::unique_lock lock(mutex_);
  is_closed_ = true;
  lock.unlock();
  RunPosted();
}

bool Switchboard::Reserve(size_t held, size_t more) {
  const bool is_usual = held + more <= kUsualCall;
  const size_t budget = is_usual ? kBudget : kBudgetOfLargeCalls + max_message_size;
  if (reserved_.fetch_add(more) + more <= budget + (is_usual ? max_message_size : 0)) return true;
  Release(more);
  return false;
}

}  // namespace sluice::rpc
