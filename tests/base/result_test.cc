#include "flywheel/base/result.h"

#include <gtest/gtest.h>

#include <memory>

namespace flywheel {
namespace {

constexpr Error kOdd = {"ERR odd"};

Result<std::unique_ptr<int>> half_of(int number) {
  if (number % 2 != 0) return kOdd;
  return std::make_unique<int>(number / 2);
}

Status check_positive(int number) {
  if (number <= 0) return Status::failure("ERR " + std::to_string(number) + " is not positive");
  return Status::ok();
}

Result<int> quarter_of(int number) {
  FW_TRY(check_positive(number));
  const std::unique_ptr<int> half = FW_TRY(half_of(number));
  return *FW_TRY(half_of(*half));
}

TEST(Result, TryYieldsTheValueOrReturnsTheFirstFailure) {
  const Result<int> two = quarter_of(8);
  ASSERT_TRUE(two);
  EXPECT_EQ(*two, 2);
  EXPECT_EQ(two.message(), "");
  EXPECT_FALSE(quarter_of(6));
  EXPECT_EQ(quarter_of(6).message(), "ERR odd");
  EXPECT_EQ(quarter_of(-1).message(), "ERR -1 is not positive");
}

TEST(Result, NeitherAFalseValueNorAnEmptyMessageChangesTheOutcome) {
  EXPECT_TRUE(Result<bool>(false));
  EXPECT_FALSE(Result<bool>(kOdd));
  EXPECT_FALSE(Result<bool>(check_positive(0)));
  EXPECT_FALSE(Status::failure(""));
}

}  // namespace
}  // namespace flywheel
