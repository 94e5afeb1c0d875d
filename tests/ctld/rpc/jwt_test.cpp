#include "ctld/rpc/jwt.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace sluice::rpc {
namespace {

using testing::HasSubstr;

constexpr Time kNow = FromUnix(1'900'000'000);
const JwtKey kKey("0123456789abcdef0123456789abcdef");

std::string Verdict(std::string_view token, Time now = kNow) {
  const Result<std::string> user = kKey.Verify(token, now);
  return user.ok() ? *user : user.refusal().ToString();
}

TEST(Jwt, NamesItsUserUntilItExpires) {
  const std::string token = kKey.Issue("zoë \"z\"", kNow, Duration{60});
  EXPECT_EQ(Verdict(token, kNow + Duration{59}), "zoë \"z\"");
  EXPECT_THAT(Verdict(token, kNow + Duration{60}), HasSubstr("expired"));
  EXPECT_FALSE(JwtKey("another key").Verify(token, kNow).ok());
}

// These were made with Python's hmac and base64.
TEST(Jwt, TakesASitesOwnTokensIfTheyExpireAndAreSigned) {
  EXPECT_EQ(Verdict("eyJhbGciOiJIUzI1NiJ9.eyJleHAiOjIwMDAwMDAwMDAsInVzZXJuYW1lIjoiYm9iIn0."
                    "V4-sbkLO-1aJvF4oakdXBbqJ-aFJ7MRJqf6ut2Td_MU"),
            "bob");
  EXPECT_THAT(Verdict("eyJhbGciOiJIUzI1NiJ9.eyJzdW4iOiJib2IifQ."
                      "HNidYCxmFB2-mHPnMDIYCg6Hi1SMyL4sCoyDvCmTxTI"),
              HasSubstr("no expiry"));
  EXPECT_THAT(Verdict("eyJhbGciOiJub25lIn0.eyJleHAiOjIwMDAwMDAwMDAsInN1biI6InJvb3QifQ."),
              HasSubstr("not signed"));
}

RC_GTEST_PROP(Jwt, RefusesATokenWithAnyByteChanged, ()) {
  std::string token = kKey.Issue("alice", kNow, Duration{60});
  char& byte = token[*rc::gen::inRange<size_t>(0, token.size())];
  byte = *rc::gen::distinctFrom(byte);
  RC_ASSERT(!kKey.Verify(token, kNow).ok());
}

}  // namespace
}  // namespace sluice::rpc
