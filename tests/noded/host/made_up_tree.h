// A folder of files that stand in for /proc or /dev.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "common/base/result.h"

namespace sluice::node {

class MadeUpTree {
 public:
  MadeUpTree() { INVARIANT(mkdtemp(root_.data()) != nullptr); }
  MadeUpTree(const MadeUpTree&) = delete;
  ~MadeUpTree() { std::filesystem::remove_all(root_); }

  const std::string& root() const { return root_; }

  void Write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path) << text;
  }

 private:
  std::string root_ = std::filesystem::temp_directory_path() / "sluice-tree-XXXXXX";
};

}  // namespace sluice::node
