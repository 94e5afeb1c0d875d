#include "cli/steps/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>

namespace sluice::cli {

bool InBackground(int fd) {
  const pid_t foreground = tcgetpgrp(fd);
  return foreground > 0 && foreground != getpgrp();
}

node::LaunchTasks::Terminal TerminalSize() {
  winsize size{.ws_row = 24, .ws_col = 80};
  ioctl(STDIN_FILENO, TIOCGWINSZ, &size);
  node::LaunchTasks::Terminal terminal;
  terminal.set_rows(size.ws_row);
  terminal.set_columns(size.ws_col);
  return terminal;
}

RawTerminal::RawTerminal() : changed_(tcgetattr(STDIN_FILENO, &saved_) == 0) {
  termios raw = saved_;
  cfmakeraw(&raw);
  if (changed_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
}

RawTerminal::~RawTerminal() {
  if (changed_) tcsetattr(STDIN_FILENO, TCSANOW, &saved_);
}

}  // namespace sluice::cli
