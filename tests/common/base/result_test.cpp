#include "common/base/result.h"

#include <gtest/gtest.h>

#include "common/base/file.h"

namespace sluice {
namespace {

Result<size_t> SizeOf(const std::string& path, size_t limit) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path, limit));
  return text.size();
}

TEST(Result, ARefusalTravelsUpWithItsCause) {
  EXPECT_EQ(*SizeOf("/dev/null", 10), 0U);
  EXPECT_EQ(SizeOf("/no/such", 10).refusal().message(), "/no/such: No such file or directory");
  EXPECT_FALSE(SizeOf("/dev/zero", 10).ok());
}

TEST(Error, EveryErrorHasANameOfItsOwn) {
  for (int number = 0; number <= static_cast<int>(Error::kDuplicateReservation); ++number) {
    const auto error = static_cast<Error>(number);
    EXPECT_EQ(ErrorNamed(Describe(error).name), error);
  }
  EXPECT_EQ(ErrorNamed("FROM_A_LATER_RELEASE"), Error::kInternal);
}

}  // namespace
}  // namespace sluice
