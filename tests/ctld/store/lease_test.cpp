#include "ctld/store/lease.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "ctld/store/postgres.h"
#include "ctld/store/postgres_store.h"
#include "tests/ctld/test_controller.h"

namespace sluice::store {
namespace {

using namespace std::chrono_literals;

Status Save(Store& store, const std::string& name) {
  core::Changes changes;
  changes.records[{core::RecordKind::kNode, name}] = "";
  const core::Changes* const all[] = {&changes};
  return store.Commit(all);
}

class TwoControllers : public testing::Test {
 protected:
  void SetUp() override {
    if (place_.url().empty()) GTEST_SKIP() << "only PostgreSQL has a lease";
    ASSERT_TRUE(first_.Try(now_)->leads);
  }

  bool Leads(Lease& lease, std::chrono::milliseconds later) {
    return lease.Try(now_ += later)->leads;
  }

  // The server learns of a closed connection in its own time.
  bool SoonLeads(Lease& lease) {
    for (int tries = 0; tries < 100'000; ++tries) {
      if (Leads(lease, 0s)) return true;
    }
    return false;
  }

  TestStore place_;
  Lease first_{{place_.url(), "test", "first", "one secret"}};
  Lease second_{{place_.url(), "test", "second", "another"}};
  Lease::Clock::time_point now_;
};

TEST_F(TwoControllers, ALeaseThatIsRenewedIsKept) {
  EXPECT_FALSE(Leads(second_, 0s));
  for (int beat = 0; beat < 5; ++beat) {
    EXPECT_EQ(*first_.Renew(), "");
    const Lease::Standing standing = *second_.Try(now_ += kLeaseLength);
    EXPECT_FALSE(standing.leads);
    EXPECT_TRUE(standing.is_renewed);
    EXPECT_EQ(standing.holder, "first");
  }
}

TEST_F(TwoControllers, ADeposedLeaderCanWriteNothing) {
  const auto old = *OpenPostgresStore(first_, place_.folder());
  ASSERT_TRUE(Save(*old, "before").ok());
  EXPECT_FALSE(Leads(second_, 0s));
  EXPECT_FALSE(Leads(second_, kLeaseLength - 1ms));
  ASSERT_TRUE(Leads(second_, 1ms));
  EXPECT_GT(second_.epoch(), first_.epoch());
  EXPECT_EQ(second_.secret(), "one secret");

  EXPECT_FALSE(Save(*old, "after").ok());
  // Nor on a connection that the new leader could not have ended.
  EXPECT_EQ(core::ErrorOf(OpenPostgresStore(first_, place_.folder())), "STANDBY");
  EXPECT_EQ(core::ErrorOf(first_.Renew()), "STANDBY");
  EXPECT_THAT(*(*OpenPostgresStore(second_, place_.folder()))->ReadRecords(core::RecordKind::kNode),
              testing::ElementsAre(testing::Key("before")));
}

TEST_F(TwoControllers, ATransactionThatIsLeftOpenHoldsNobodyUp) {
  const auto stuck = *first_.Connect();
  ASSERT_TRUE(stuck->Script("BEGIN").ok() && first_.Fence(*stuck).ok());
  EXPECT_FALSE(Leads(second_, 0s));
  EXPECT_TRUE(Leads(second_, kLeaseLength));
  EXPECT_FALSE(stuck->Script("COMMIT").ok());
}

TEST_F(TwoControllers, TheLeaseGoesAtOnceToWhoeverAskedForIt) {
  ASSERT_TRUE(second_.Ask().ok());
  EXPECT_EQ(*first_.Renew(), "second");
  first_.Release();
  EXPECT_FALSE(Leads(first_, 1s));
  EXPECT_TRUE(SoonLeads(second_));
  EXPECT_EQ(*second_.Renew(), "");
}

TEST(PostgresDialect, NumbersParametersAndRenamesTypes) {
  EXPECT_EQ(InPostgresDialect("SELECT ?, ?"), "SELECT $1, $2");
  EXPECT_EQ(InPostgresDialect("a = ?1 OR b = ?1"), "a = $1 OR b = $1");
  EXPECT_THAT(
      InPostgresDialect("CREATE TABLE t (a BLOB) WITHOUT ROWID"),
      testing::Not(testing::AnyOf(testing::HasSubstr("BLOB"), testing::HasSubstr("ROWID"))));
}

}  // namespace
}  // namespace sluice::store
