#include "common/auth/credential.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>
#include <unistd.h>

#include "common/auth/token.h"
#include "tests/common/auth/test_realm.h"

namespace sluice {
namespace {

using auth::Binding;
using auth::TokenKey;
using testing::HasSubstr;

constexpr Time kNow = FromUnix(1'700'000'000);
constexpr Duration kLifetime{300};

template <typename T>
std::string Why(const Result<T>& result) {
  return result.ok() ? "accepted" : result.refusal().ToString();
}

TEST(Digest, IsSha256) {
  EXPECT_EQ(auth::ToHex(Digest("abc")),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST(Binding, TellsMethodFromRequest) { EXPECT_NE(Binding("ab", "c"), Binding("a", "bc")); }

TEST(Token, ARefusalSaysWhetherKeyClockRequestOrReplayIsTheCause) {
  TokenKey key("secret", kLifetime);
  const std::string call = Binding("/Submit", "job");
  const std::string token = key.Issue({7, 8}, call, kNow);

  EXPECT_THAT(Why(TokenKey("other", kLifetime).Redeem(token, call, kNow)),
              HasSubstr("another key"));
  EXPECT_THAT(Why(key.Redeem(token, Binding("/Cancel", "job"), kNow)),
              HasSubstr("another request"));
  EXPECT_THAT(Why(key.Redeem(token, call, kNow + Duration{301})), HasSubstr("301 s in the past"));
  EXPECT_THAT(Why(key.Redeem(token, call, kNow - Duration{301})), HasSubstr("in the future"));
  EXPECT_THAT(Why(key.Redeem("MUNGE:AwQ:", call, kNow)), HasSubstr("AuthType"));
  EXPECT_EQ(key.Redeem(token, call, kNow)->gid, 8);
  EXPECT_THAT(Why(key.Redeem(token, call, kNow)), HasSubstr("replay"));
}

RC_GTEST_PROP(Token, NoneIsTakenTwiceHoweverTimePasses, ()) {
  TokenKey key("secret", kLifetime);
  std::vector<std::string> used;
  Time now = kNow;
  for (int round = 0; round < 12; ++round) {
    now += Duration{*rc::gen::resize(100, rc::gen::inRange(0, 400))};
    used.push_back(key.Issue({}, "call", now + kLifetime));
    RC_ASSERT(key.Redeem(used.back(), "call", now).ok());
    for (const std::string& token : used) RC_ASSERT(!key.Redeem(token, "call", now).ok());
  }
}

RC_GTEST_PROP(Token, AnyChangeSpoilsIt, (char replacement)) {
  TokenKey key("secret", kLifetime);
  std::string token = key.Issue({1000, 1000}, "call", kNow);
  char& victim = token[*rc::gen::resize(100, rc::gen::inRange<size_t>(0, token.size()))];
  victim = replacement == victim ? '!' : replacement;
  RC_ASSERT(!key.Redeem(token, "call", kNow).ok());
}

TEST(SigningSocket, AnyDaemonThatIsAliveVouchesForTheCaller) {
  const TestRealm realm;
  EXPECT_THAT(Why(SignRequest(realm.settings, "/m", "r")), HasSubstr("sluiced --login"));

  auto first = realm.StartDaemon();
  const auto second = realm.StartDaemon();
  first.reset();
  const Result<std::string> token = SignRequest(realm.settings, "/m", "r");
  ASSERT_EQ(Why(token), "accepted");
  EXPECT_EQ(second->Verify(*token, "/m", "r")->uid, geteuid());
}

TEST(Authenticator, RefusesAKeyThatOthersCanRead) {
  const TestRealm realm;
  chmod((realm.folder / "slurm.key").c_str(), 0644);
  EXPECT_THAT(Why(Authenticator::Create(realm.settings)), HasSubstr("chmod 600"));
}

TEST(Munge, AMissingDaemonIsNamed) {
  const ScratchFolder folder;
  Settings settings;
  settings.auth_info = Parameters("socket=" + folder / "absent");
  EXPECT_THAT(Why(SignRequest(settings, "/m", "r")), HasSubstr("is munged running?"));
}

}  // namespace
}  // namespace sluice
