#include "flywheel/base/cycle_clock.h"

#include <gtest/gtest.h>

#include "flywheel/base/random.h"

namespace flywheel {
namespace {

class CycleClockTest : public testing::Test, public Clock {
 public:
  std::int64_t unix_us() override { return 0; }
  std::int64_t monotonic_ns() override {
    ++real_readings;
    return now_ns;
  }
  void sleep_us(std::int64_t /*duration_us*/) override {}

  // Lets time pass, and returns by how much a reading is then off.
  std::int64_t error_after(std::int64_t duration_ns) {
    now_ns += duration_ns;
    cycles += static_cast<std::uint64_t>(duration_ns) * cycles_per_us / 1000;
    return std::abs(clock.ns_at(cycles) - now_ns);
  }

  void calibrate() {
    for (int step = 0; step < 300; ++step) {
      error_after(kNsPerMs);
    }
    real_readings = 0;
  }

  std::int64_t now_ns = 5 * kNsPerSecond;
  std::uint64_t cycles = 77'000'000'000;
  std::uint64_t cycles_per_us = 2600;
  int real_readings = 0;
  CycleClock clock{*this};
};

TEST_F(CycleClockTest, ReadsTheRealClockUntilItKnowsTheRate) {
  for (int step = 0; step < 1000; ++step) {
    ASSERT_EQ(error_after(1000), 0);
  }
  EXPECT_EQ(real_readings, 1000);
}

TEST_F(CycleClockTest, ThenRarelyAndKeepsWithinATenthOfAMicrosecond) {
  calibrate();
  for (int step = 0; step < 10'000; ++step) {
    ASSERT_LE(error_after(1000), 100);
  }
  EXPECT_LE(real_readings, 101);
}

TEST_F(CycleClockTest, ALongDurationIsExact) {
  calibrate();
  EXPECT_EQ(error_after(kNsPerMs), 0);
  EXPECT_EQ(error_after(3600 * kNsPerSecond), 0);
}

TEST_F(CycleClockTest, FollowsANewRate) {
  calibrate();
  cycles_per_us = 4000;
  calibrate();
  for (int step = 0; step < 1000; ++step) {
    ASSERT_LE(error_after(1000), 100);
  }
}

TEST_F(CycleClockTest, ACounterThatJumpsPutsItOutByLessThanAMillisecond) {
  Random random(1);
  for (int step = 0; step < 200'000; ++step) {
    if (random.below(1000) == 0) {
      const std::uint64_t jump = random.next() >> random.below(64);
      cycles += random.below(2) == 0 ? jump : -jump;
    }
    ASSERT_LT(error_after(static_cast<std::int64_t>(random.below(50'000))), kNsPerMs);
  }
}

}  // namespace
}  // namespace flywheel
