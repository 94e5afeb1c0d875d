#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "common/base/file.h"

namespace sluice::store {

// StateSaveLocation, held by one controller at a time. Its files are:
//   sluice.db, with -wal and -shm   the database
//   sluice.lock                     locked while a controller runs
//   sluice.key                      signs tickets; see rpc/key_file.h
//   sluice.ballast                  space set aside, to be given up when the disk is full
class StateFolder {
 public:
  static Result<std::unique_ptr<StateFolder>> Claim(const std::string& path);

  std::string database_path() const { return path_ + "/sluice.db"; }
  bool is_on_network() const { return is_on_network_; }

  // Returns whether there was any to give up.
  bool DropBallast();
  // Sets the space aside again if it was given up, and fails if it cannot.
  Status EnsureBallast();

 private:
  std::string path_;
  Fd lock_;
  bool is_on_network_ = false;
  std::mutex mutex_;
  std::atomic<bool> has_ballast_ = false;
};

}  // namespace sluice::store
