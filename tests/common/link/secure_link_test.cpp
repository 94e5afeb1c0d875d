#include "common/link/secure_link.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include "tests/common/auth/test_realm.h"

namespace sluice {
namespace {

class SecureLinkTest : public testing::Test {
 protected:
  bool Greets(SecureLink& from, SecureLink& to) {
    return to.Accept(*from.Greet(*daemon_), *daemon_, trusted_).ok();
  }

  bool Shake() { return Greets(node_, controller_) && Greets(controller_, node_); }

  const TestRealm realm_;
  const std::unique_ptr<Authenticator> daemon_ = realm_.StartDaemon();
  std::vector<uid_t> trusted_ = {geteuid()};
  SecureLink node_{SecureLink::Side::kNode};
  SecureLink controller_{SecureLink::Side::kController};
};

TEST_F(SecureLinkTest, FramesPassOnceInOrderAndOneWay) {
  ASSERT_TRUE(Shake());
  const v1::Frame first = node_.Seal("one");
  const v1::Frame second = node_.Seal("two");

  EXPECT_FALSE(controller_.Open(second).ok());
  EXPECT_FALSE(node_.Open(first).ok());
  EXPECT_EQ(*controller_.Open(first), "one");
  EXPECT_FALSE(controller_.Open(first).ok());
  EXPECT_EQ(*controller_.Open(second), "two");
  EXPECT_EQ(*node_.Open(controller_.Seal("")), "");
}

TEST_F(SecureLinkTest, AnOrdinaryUserIsNoPeer) {
  trusted_ = {geteuid() + 1};
  EXPECT_FALSE(Greets(node_, controller_));
}

TEST_F(SecureLinkTest, AnotherClustersKeyIsRefused) {
  const TestRealm other;
  EXPECT_FALSE(controller_.Accept(*node_.Greet(*other.StartDaemon()), *daemon_, trusted_).ok());
}

TEST_F(SecureLinkTest, AGreetingAnswersOnlyTheNodeThatItWasMadeFor) {
  SecureLink other(SecureLink::Side::kNode);
  ASSERT_TRUE(Greets(other, controller_));
  EXPECT_FALSE(Greets(controller_, node_));
  EXPECT_FALSE(Greets(other, node_));
  EXPECT_FALSE(node_.Open({}).ok());
}

RC_GTEST_FIXTURE_PROP(SecureLinkTest, AnyFlippedBitIsNoticed, (const std::string& payload)) {
  RC_ASSERT(Shake());
  const v1::Frame frame = controller_.Seal(payload);
  v1::Frame altered = frame;
  std::string& part = payload.empty() || *rc::gen::arbitrary<bool>() ? *altered.mutable_mac()
                                                                     : *altered.mutable_payload();
  part[*rc::gen::inRange<size_t>(0, part.size())] ^= 1 << *rc::gen::inRange(0, 7);
  RC_ASSERT(!node_.Open(altered).ok());
  RC_ASSERT(*node_.Open(frame) == payload);
}

}  // namespace
}  // namespace sluice
