#include "common/notation/signal.h"

#include <gtest/gtest.h>

#include <csignal>

namespace sluice {
namespace {

TEST(Signal, IsKnownByNameOrNumber) {
  for (const char* text : {"USR1", "sigusr1", "10"}) EXPECT_EQ(ParseSignal(text), SIGUSR1) << text;
  for (const char* text : {"", "SIG", "NOSUCH", "-1", "65"})
    EXPECT_FALSE(ParseSignal(text)) << text;
}

TEST(Signal, EveryNameReadsBack) {
  for (int signal = 0; signal <= 64; ++signal) EXPECT_EQ(ParseSignal(SignalName(signal)), signal);
}

}  // namespace
}  // namespace sluice
