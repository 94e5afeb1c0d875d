// An empty store of the kind under test: in PostgreSQL, in a schema of its own, if
// SLUICE_TEST_POSTGRES has a server's URL, and otherwise in SQLite.
#pragma once

#include <memory>

#include "ctld/store/lease.h"
#include "ctld/store/store.h"
#include "tests/common/scratch_folder.h"

namespace sluice::store {

class TestStore {
 public:
  enum class Kind : uint8_t { kUnderTest, kSqlite };

  explicit TestStore(Kind kind = Kind::kUnderTest);
  ~TestStore();

  // Empty for SQLite.
  const std::string& url() const { return url_; }
  std::string folder() const { return folder_ / ""; }

  // As a controller that starts. The store that was opened before must be gone.
  Result<std::unique_ptr<Store>> Open(const std::string& cluster = "test");
  Result<std::string> Restore(const Fd& backup);

  // Past the store.
  std::unique_ptr<Database> Connect() const;

 private:
  Status TakeLease(const std::string& cluster);

  const ScratchFolder folder_;
  std::string schema_;
  std::string url_;
  std::unique_ptr<Lease> lease_;
};

}  // namespace sluice::store
