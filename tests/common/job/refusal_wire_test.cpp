#include "common/job/refusal_wire.h"

#include <gtest/gtest.h>

namespace sluice {
namespace {

TEST(RefusalWire, CarriesEveryPart) {
  const Refusal sent = Refusal(Error::kInvalidPartition).Cause("no {such}").Hint("try {}", "gpu");
  const auto received = FromStatusDetails(ToStatusDetails(sent));
  ASSERT_TRUE(received);
  EXPECT_EQ(received->error(), Error::kInvalidPartition);
  EXPECT_EQ(received->ToString(), "Invalid partition name specified; no {such}; try gpu");
}

TEST(RefusalWire, OtherDetailsAreNoRefusal) {
  EXPECT_FALSE(FromStatusDetails(""));
  EXPECT_FALSE(FromStatusDetails("\xff\xff"));
}

}  // namespace
}  // namespace sluice
