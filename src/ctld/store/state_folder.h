#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>

#include "common/base/file.h"

namespace sluice::store {

inline std::string DatabasePath(const std::string& folder) { return folder + "/sluice.db"; }
// False for a file that is not there, too.
bool HasContent(const std::string& path);
// Or a power cut could take a new file, and all that was committed to it.
Status SyncFolder(const std::string& path);

// StateSaveLocation, held by one controller at a time. Its files are:
//   sluice.db, with -wal and -shm   the database
//   sluice.lock                     locked while a controller runs
//   sluice.key                      signs tickets; see rpc/key_file.h
//   sluice.ballast                  space set aside, to be given up when the disk is full
class StateFolder {
 public:
  static Result<std::unique_ptr<StateFolder>> Claim(const std::string& path);

  std::string database_path() const { return DatabasePath(path_); }
  bool is_on_network() const { return is_on_network_; }

  // Makes an empty database if there is none, and fails if one that was in use has been emptied.
  Status EnsureDatabase() const;
  // Renames the database, if there is one, and returns its new name.
  Result<std::string> SetDatabaseAside() const;
  // The first free one of sluice.db.replaced-N.
  std::string NameForReplaced() const;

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
