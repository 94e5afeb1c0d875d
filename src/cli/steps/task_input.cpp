#include "cli/steps/task_input.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "cli/steps/terminal.h"

namespace sluice::cli {
namespace {

constexpr size_t kPiece = size_t{64} << 10;
constexpr size_t kWindow = size_t{256} << 10;

}  // namespace

TaskInput::TaskInput(int fd, std::optional<uint32_t> only_rank, const StepLayout& layout)
    : fd_(fd), is_terminal_(isatty(fd) != 0), taken_(layout.parts.size()) {
  for (const StepLayout::Part& part : layout.parts) {
    reads_.push_back(!only_rank || std::ranges::count(part.ranks, *only_rank) != 0);
  }
}

int TaskInput::Wanted(const NodeLinks& links) const {
  bool anyone = false;
  for (size_t part = 0; part < reads_.size(); ++part) {
    if (!reads_[part] || !links.is_open(part)) continue;
    const std::optional<uint64_t>& taken = taken_[part];
    if (!taken || sent_ + kPiece > *taken + kWindow) return -1;
    anyone = true;
  }
  return anyone && !(is_terminal_ && InBackground(fd_)) ? fd_ : -1;
}

void TaskInput::Forward(NodeLinks& links) {
  if (is_terminal_ && InBackground(fd_)) return;
  std::array<char, kPiece> piece;
  const ssize_t count = read(fd_, piece.data(), piece.size());
  if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
  node::ToNode message;
  if (count > 0) {
    message.set_input(piece.data(), count);
    sent_ += count;
  } else {
    message.set_end_of_input(true);
    fd_ = -1;
  }
  links.Send(message, [this](size_t part) -> bool { return reads_[part]; });
}

}  // namespace sluice::cli
