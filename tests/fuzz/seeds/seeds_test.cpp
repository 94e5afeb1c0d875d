#include <gtest/gtest.h>

#include "tests/fuzz/targets.h"

namespace sluice::fuzz {
namespace {

// A seed that is refused early would lead the fuzzer nowhere.
TEST(FuzzSeeds, EachIsTakenByItsParser) {
  for (const Target& target : Targets()) {
    for (const std::string_view seed : target.seeds) EXPECT_TRUE(target.run(seed)) << seed;
  }
}

}  // namespace
}  // namespace sluice::fuzz
