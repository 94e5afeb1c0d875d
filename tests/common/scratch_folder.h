#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "common/base/result.h"

namespace sluice {

// An empty folder that is removed with all that a test put in it.
class ScratchFolder {
 public:
  ScratchFolder() { INVARIANT(mkdtemp(path_.data()) != nullptr); }
  ScratchFolder(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ + "/" + name; }

 private:
  std::string path_ = std::filesystem::temp_directory_path() / "sluice-test-XXXXXX";
};

}  // namespace sluice
