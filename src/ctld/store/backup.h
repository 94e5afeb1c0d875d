// A backup is a SQLite file like the store's own, whichever store it was made of.
#pragma once

#include "ctld/store/database.h"
#include "ctld/store/state_folder.h"

namespace sluice::store {

// A new file that is gone when this is, unless it is kept.
class Draft {
 public:
  explicit Draft(std::string path);
  Draft(const Draft&) = delete;
  ~Draft() { Remove(); }

  const std::string& path() const { return path_; }
  // Invalid if the file could not be made.
  Fd& file() { return file_; }

  Status KeepAs(const std::string& path);

 private:
  void Remove() const;

  std::string path_;
  Fd file_;
};

// The copy takes space in the folder until it is closed.
Result<Fd> BackUpSqlite(Database& database, const StateFolder& folder);
// For any database, which must have a transaction open.
Status BackUpByRows(Database& database, const std::string& cluster, Draft& draft);

// Makes `draft` a store of the present format, with an id of its own, if `backup` is a sound one of
// this cluster.
Status Unpack(const Fd& backup, const std::string& cluster, Draft& draft);

}  // namespace sluice::store
