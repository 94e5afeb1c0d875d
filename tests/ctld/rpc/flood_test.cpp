#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include "ctld/rpc/connection_tally.h"
#include "tests/ctld/rpc/test_term.h"

namespace sluice::rpc {
namespace {

using namespace std::chrono_literals;
using core::ErrorOf;

Settings With(const std::string& words) {
  Settings settings;
  settings.slurmctld_parameters = Parameters(words);
  return settings;
}

int Admitted(RateLimiter& limiter, uid_t user, Duration at, int tries) {
  int count = 0;
  while (tries-- > 0) count += limiter.Admit(user, RateLimiter::Clock::time_point(at)).ok() ? 1 : 0;
  return count;
}

TEST(RateLimiter, EachUserHasABucketThatRefills) {
  RateLimiter limiter(64, With("rl_enable,rl_bucket_size=10,rl_refill_rate=3,rl_refill_period=2"));
  EXPECT_EQ(Admitted(limiter, 1001, 0s, 100), 10);
  EXPECT_EQ(Admitted(limiter, 1002, 0s, 100), 10);
  EXPECT_EQ(Admitted(limiter, 1001, 4s, 100), 6);
  EXPECT_EQ(Admitted(limiter, 1001, 1h, 100), 10);
  EXPECT_EQ(Admitted(limiter, 0, 1h, 100), 100);
  EXPECT_EQ(Admitted(limiter, 64, 1h, 100), 100);
}

TEST(RateLimiter, WithoutRlEnableTheLimitIsFarAboveRealUse) {
  RateLimiter limiter(0, With("rl_bucket_size=10"));
  EXPECT_EQ(Admitted(limiter, 1001, 0s, 100'001), 100'000);
  EXPECT_EQ(Admitted(limiter, 1001, 1s, 20'001), 20'000);
}

TEST(RateLimiter, BoundsWhatWaitsToBeAuthenticated) {
  RateLimiter limiter(0, With(""));
  int entered = 0;
  while (entered < 100 && limiter.Enter(16 << 20).ok()) ++entered;
  EXPECT_EQ(entered, 16);
  limiter.Leave(16 << 20);
  EXPECT_TRUE(limiter.Enter(1).ok());
}

TEST(RateLimiter, ARefusalSaysWhatTheLimitIs) {
  TestTerm term("SlurmctldParameters=rl_enable,rl_bucket_size=1,rl_refill_period=3600\n");
  EXPECT_TRUE(term.Ask(1001, "Jobs/List").ok());
  const Result<std::string> refused = term.Ask(1001, "Jobs/List");
  ASSERT_EQ(ErrorOf(refused), "RATE_LIMITED");
  EXPECT_THAT(refused.refusal().ToString(), testing::HasSubstr("a burst of 1"));
  EXPECT_TRUE(term.Ask(1002, "Jobs/List").ok());
}

TEST(FairQueue, UsersTakeTurns) {
  FairQueue<char> queue;
  for (const char item : {'a', 'b', 'c'}) queue.PutLast(7, item);
  queue.PutLast(9, 'y');
  queue.PutFirst(9, 'x');
  std::string order;
  while (!queue.empty()) order += queue.Take();
  EXPECT_EQ(order, "axbyc");
}

TEST(Flood, OneUsersListingsHoldUpNeitherAnothersNorASubmission) {
  constexpr uid_t kFlooder = 1001;
  constexpr size_t kFlood = 4096;
  TestTerm term;
  const std::string job = "script { text: '#!/bin/sh\\n' } spec { work_dir: '/' }";
  // All of the flood is there before the core looks at any of it.
  std::promise<void> go;
  std::promise<void> stopped;
  term.backend().engine.Post([&, wait = go.get_future().share()](Turn&) {
    stopped.set_value();
    wait.wait();
  });
  stopped.get_future().wait();
  std::vector<std::shared_ptr<TestCall>> flood(kFlood + 1);
  for (auto& call : flood) call = term.Begin(kFlooder, "Jobs/List");
  const auto listing = term.Begin(1002, "Jobs/List");
  const auto submission = term.Begin(1002, "Jobs/Submit", job);
  term.backend().workers.Drain();

  // Second in the other user's line, it sees how far the flood has got.
  std::promise<size_t> left;
  term.backend().engine.Post([&](Turn& turn) {
    turn.reads().PutLast(1002, [&](Turn& own) {
      left.set_value(own.state().jobs.size() == 1 ? own.reads().LengthOf(kFlooder) : 0);
    });
  });
  go.set_value();
  EXPECT_GE(left.get_future().get(), kFlood - 2);
  EXPECT_TRUE(listing->Await().ok());
  EXPECT_TRUE(submission->Await().ok());
  EXPECT_EQ(
      std::ranges::count(flood, "RATE_LIMITED", [](auto& call) { return ErrorOf(call->Await()); }),
      1);
}

TEST(ConnectionTally, CountsOnlyWhatIsStillOpen) {
  ConnectionTally tally(2);
  const auto open = [] { return Fd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)); };
  Fd first = open();
  const Fd second = open();
  const Fd third = open();
  EXPECT_TRUE(tally.Admit(first.get(), "a").ok());
  EXPECT_TRUE(tally.Admit(second.get(), "a").ok());
  EXPECT_THAT(tally.Admit(third.get(), "a").refusal().message(),
              testing::HasSubstr("max_host_connections"));
  // Its descriptor goes to another host's connection.
  first.Reset();
  first = open();
  EXPECT_TRUE(tally.Admit(first.get(), "b").ok());
  EXPECT_TRUE(tally.Admit(third.get(), "a").ok());
}

}  // namespace
}  // namespace sluice::rpc
