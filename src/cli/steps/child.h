// Programs that a command runs on its own host.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/result.h"

namespace sluice::cli {

// The executable file that `name` means in `work_dir` with this process's PATH.
std::optional<std::string> FindProgram(const std::string& name, std::string_view work_dir);

struct ChildProgram {
  std::string path;
  std::vector<std::string> arguments;
  std::vector<std::string> environment;
  std::string work_dir;
  // It leads a process group, which becomes the terminal's foreground.
  bool takes_terminal = false;
};

// The child has no signal blocked. If it cannot be executed, it says so and exits with 1.
Result<pid_t> StartChild(ChildProgram program);

// Makes `group` the foreground of the terminal on standard input, even from the background.
void GiveTerminalTo(pid_t group);

}  // namespace sluice::cli
