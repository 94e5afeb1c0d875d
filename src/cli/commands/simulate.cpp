#include <unistd.h>

#include <filesystem>

#include "cli/commands/commands.h"

namespace sluice::cli {

// The simulator is the controller's own code, so it is the controller's program that runs it.
Verdict Simulate(Words words, Client&) {
  std::error_code error;
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return Verdict::Error("Unable to find where Sluice is installed: {}", error.message());
  std::vector<std::string> arguments{self.parent_path().parent_path() / "sbin/sluicectld",
                                     "simulate"};
  arguments.insert(arguments.end(), words.begin(), words.end());
  execv(arguments.front().c_str(), ArgumentVector(arguments).data());
  return SystemFailure(arguments.front()).Hint("the simulator is installed with the controller");
}

}  // namespace sluice::cli
