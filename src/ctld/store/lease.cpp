#include "ctld/store/lease.h"

#include "ctld/store/postgres.h"
#include "ctld/store/schema.h"

namespace sluice::store {
namespace {

// Less than kLeaseLength, so that a leader that is cut off has given up before another begins.
constexpr std::chrono::seconds kPatience{3};

// Beats need not wait for the disk, and a new epoch gets there with its first commit. `epoch` is
// the key so that changing it waits for FOR KEY SHARE, and changing `beat` does not.
constexpr const char* kSetUp = R"(
SET synchronous_commit = off;
SET default_transaction_isolation = 'read committed';
SELECT pg_advisory_xact_lock(hashtext('sluice'));
CREATE TABLE IF NOT EXISTS leader (
  epoch BIGINT PRIMARY KEY, beat BIGINT NOT NULL, holder BLOB, session BIGINT, wanted_by BLOB,
  secret BLOB);
INSERT INTO leader SELECT 0, 0 WHERE NOT EXISTS (SELECT 1 FROM leader))";

constexpr const char* kLook =
    "SELECT epoch, beat, holder, wanted_by, session IN (SELECT pid FROM pg_stat_activity) "
    "FROM leader";

// The table's id tells apart clusters that have schemas in one database.
constexpr const char* kNameSession =
    "SELECT set_config('application_name', "
    "concat_ws(' ', 'sluicectld', 'leader'::regclass::oid, ?), false)";
// A leader that is stopped or cut off may have left a transaction open.
constexpr const char* kEndSessions =
    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity, leader WHERE epoch = ? AND beat = ? "
    "AND datname = current_database() AND usename = current_user AND "
    "application_name = concat_ws(' ', 'sluicectld', 'leader'::regclass::oid, epoch)";

// The time keeps epochs growing where a database has gone back to an earlier state.
constexpr const char* kTake =
    "UPDATE leader SET epoch = GREATEST(epoch + 1, CAST(extract(epoch FROM now()) AS BIGINT)), "
    "holder = ?, session = pg_backend_pid(), wanted_by = NULL, secret = COALESCE(secret, ?) "
    "WHERE epoch = ? AND beat = ? RETURNING epoch, secret";

Refusal Deposed() { return Refusal(Error::kStandby).Hint("another controller has taken over"); }

}  // namespace

struct Lease::Sight {
  int64_t epoch = 0;
  int64_t beat = 0;
  std::string holder;
  std::string wanted_by;
  bool is_connected = false;
};

Status Lease::Reach() {
  deadline_ = Clock::now() + kPatience;
  if (database_ && !database_->is_broken()) return {};
  ASSIGN_OR_RETURN(auto database,
                   OpenPostgres(options_.url, [this] { return Clock::now() > deadline_; }));
  deadline_ = Clock::now() + kPatience;
  RETURN_IF_REFUSED(CheckSchema(*database, options_.cluster));
  RETURN_IF_REFUSED(database->Transaction([&] { return database->Script(kSetUp); }));
  database_ = std::move(database);
  return {};
}

Result<Lease::Sight> Lease::Look() {
  RETURN_IF_REFUSED(Reach());
  Sight sight;
  RETURN_IF_REFUSED(database_->Run(kLook, {}, [&](const Row& row) {
    sight = {row.Integer(0), row.Integer(1), std::string(row.Bytes(2)), std::string(row.Bytes(3)),
             row.Integer(4) != 0};
    return Status{};
  }));
  return sight;
}

Result<Lease::Standing> Lease::Try(Clock::time_point now) {
  ASSIGN_OR_RETURN(const Sight sight, Look());
  const std::pair before = std::exchange(seen_, {sight.epoch, sight.beat});
  if (before != seen_) seen_since_ = now;
  const bool is_for_another = !sight.wanted_by.empty() && sight.wanted_by != options_.self;
  Standing standing{.holder = sight.holder,
                    .is_renewed = before.first == sight.epoch && before.second != sight.beat};
  if ((!sight.is_connected && !is_for_another) || now >= seen_since_ + kLeaseLength) {
    ASSIGN_OR_RETURN(standing.leads, Take(sight));
  }
  return standing;
}

Result<bool> Lease::Take(const Sight& sight) {
  // The store may have been migrated since this controller connected.
  RETURN_IF_REFUSED(CheckSchema(*database_, options_.cluster));
  RETURN_IF_REFUSED(database_->Run(kEndSessions, {sight.epoch, sight.beat}));
  bool taken = false;
  RETURN_IF_REFUSED(database_->Run(kTake, {options_.self, options_.secret, sight.epoch, sight.beat},
                                   [&](const Row& row) {
                                     epoch_ = row.Integer(0);
                                     secret_ = row.Bytes(1);
                                     taken = true;
                                     return Status{};
                                   }));
  is_lost_ = !taken;
  return taken;
}

Status Lease::Ask() {
  RETURN_IF_REFUSED(Reach());
  return database_->Run("UPDATE leader SET wanted_by = ?", {options_.self});
}

Result<std::string> Lease::Renew() {
  deadline_ = Clock::now() + kPatience;
  Result<std::string> wanted_by = Deposed();
  const Status renewed =
      database_->Run("UPDATE leader SET beat = beat + 1 WHERE epoch = ? RETURNING wanted_by",
                     {epoch_}, [&](const Row& row) {
                       wanted_by = std::string(row.Bytes(0));
                       return Status{};
                     });
  if (!renewed.ok()) wanted_by = renewed.refusal();
  if (!wanted_by.ok()) is_lost_ = true;
  return wanted_by;
}

void Lease::Release() {
  is_lost_ = true;
  database_.reset();
}

Result<std::unique_ptr<Database>> Lease::Connect() const {
  if (is_lost_) return Refusal(Error::kUnreachable).Hint("the controller has lost its lease");
  ASSIGN_OR_RETURN(auto database, OpenPostgres(options_.url, [this] { return is_lost_.load(); }));
  RETURN_IF_REFUSED(database->Run(kNameSession, {epoch_}));
  return database;
}

Status Lease::Fence(Database& database) const {
  ASSIGN_OR_RETURN(
      const int64_t leads,
      database.Integer("SELECT 1 FROM leader WHERE epoch = ? FOR KEY SHARE", {epoch_}));
  return leads != 0 ? Status{} : Deposed();
}

}  // namespace sluice::store
