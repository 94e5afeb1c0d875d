// The terminal on a command's standard input.
#pragma once

#include <termios.h>

#include "sluice/node/step_link.pb.h"

namespace sluice::cli {

// Whether `fd` is the controlling terminal, and another process group has it.
bool InBackground(int fd);

node::LaunchTasks::Terminal TerminalSize();

// While it lives, every key is passed on as it is typed.
class RawTerminal {
 public:
  RawTerminal();
  RawTerminal(const RawTerminal&) = delete;
  RawTerminal& operator=(const RawTerminal&) = delete;
  ~RawTerminal();

 private:
  termios saved_{};
  bool changed_;
};

}  // namespace sluice::cli
