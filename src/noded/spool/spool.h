// A node's memory of its attempts, which outlives its daemon.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/result.h"

namespace sluice::node {

// Job ids are unique only within the store of one controller.
struct AttemptKey {
  uint32_t job_id = 0;
  uint32_t number = 0;
  std::string store_id;

  auto operator<=>(const AttemptKey&) const = default;

  // For the attempt's folder and its cgroup.
  std::string Name() const;
};

class Spool {
 public:
  // Uses a folder within `spool_dir` that is named for the format: "sluice-1". A release with a new
  // format moves what it finds to a folder of its own. If there is one of a later format than this
  // release knows, the spool is refused and left as it is.
  static Result<Spool> Open(const std::string& spool_dir);

  // Changes when the host reboots or the spool is lost.
  const std::string& incarnation() const { return incarnation_; }

  std::string PathOf(std::string_view name) const;
  std::string FolderOf(const AttemptKey& key) const { return PathOf(key.Name()); }
  std::vector<std::string> AttemptFolders() const;

  // Fails while the disk has too little space to be sure of taking another job.
  Status CheckRoom() const;

 private:
  std::string root_;
  std::string incarnation_;
};

}  // namespace sluice::node
