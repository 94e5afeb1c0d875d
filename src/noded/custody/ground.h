// All that a node's Custody needs of the world: a spool, shepherds and a clock.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/types.h"
#include "noded/spool/record.h"
#include "noded/spool/spool.h"

namespace sluice::node {

// The daemon's connection to one shepherd.
class ShepherdLine {
 public:
  // Gets each Progress, and last of all nothing, once the shepherd is gone. It may destroy the
  // line.
  using Listener = std::function<void(const std::optional<Progress>&)>;

  virtual ~ShepherdLine() = default;

  // The listener is never called from within.
  virtual void Listen(Listener listener) = 0;
  // `enclosed` is a descriptor, or -1. On failure errno says why.
  virtual bool Send(const Command& command, int enclosed) = 0;
};

class Ground {
 public:
  virtual ~Ground() = default;

  // As in spool.h and record.h.
  virtual std::vector<std::string> AttemptFolders() = 0;
  virtual std::string FolderOf(const AttemptKey& key) = 0;
  virtual Status CheckRoom() = 0;
  virtual Status CreateRecord(const std::string& folder, const Plan& plan) = 0;
  virtual Result<Record> ReadRecord(const std::string& folder) = 0;
  virtual void RemoveFolder(const std::string& folder) = 0;

  // Null only if it is certain that the folder has no living shepherd.
  virtual std::unique_ptr<ShepherdLine> Reach(const std::string& folder) = 0;
  // The new shepherd finds `commands` waiting before it does anything.
  virtual Result<std::unique_ptr<ShepherdLine>> Spawn(const std::string& folder,
                                                      std::span<const Command> commands) = 0;

  virtual Time Now() = 0;
  virtual void After(std::chrono::milliseconds delay, std::function<void()> task) = 0;
};

}  // namespace sluice::node
