#include "tests/ctld/test_store.h"

#include <unistd.h>

#include <fstream>

#include "ctld/store/postgres.h"
#include "ctld/store/postgres_store.h"
#include "ctld/store/sqlite.h"

namespace sluice::store {

TestStore::TestStore(Kind kind) {
  const char* const server = std::getenv("SLUICE_TEST_POSTGRES");
  if (server == nullptr || kind == Kind::kSqlite) return;
  static int count = 0;
  schema_ = fmt::format("test_{}_{}", getpid(), ++count);
  url_ = fmt::format("{}&options=-csearch_path%3D{}", server, schema_);
  INVARIANT(Connect()->Script(("CREATE SCHEMA " + schema_).c_str()).ok());
}

TestStore::~TestStore() {
  lease_.reset();
  if (!url_.empty())
    std::ignore = Connect()->Script(("DROP SCHEMA " + schema_ + " CASCADE").c_str());
}

Status TestStore::TakeLease(const std::string& cluster) {
  lease_ = std::make_unique<Lease>(Lease::Options{url_, cluster, "ctl", "secret"});
  for (Lease::Clock::time_point now;; now += kLeaseLength) {
    ASSIGN_OR_RETURN(const Lease::Standing standing, lease_->Try(now));
    if (standing.leads) return {};
  }
}

Result<std::unique_ptr<Store>> TestStore::Open(const std::string& cluster) {
  if (url_.empty()) return OpenSqliteStore(folder(), cluster);
  RETURN_IF_REFUSED(TakeLease(cluster));
  return OpenPostgresStore(*lease_, folder());
}

Result<std::string> TestStore::Restore(const Fd& backup) {
  if (url_.empty()) return RestoreSqliteStore(folder(), "test", backup);
  RETURN_IF_REFUSED(TakeLease("test"));
  return RestorePostgresStore(*lease_, folder(), backup);
}

std::unique_ptr<Database> TestStore::Connect() const {
  if (!url_.empty()) return *OpenPostgres(url_, [] { return false; });
  const std::ofstream file(folder_ / "sluice.db", std::ios::app);
  return *OpenSqlite(folder_ / "sluice.db");
}

}  // namespace sluice::store
