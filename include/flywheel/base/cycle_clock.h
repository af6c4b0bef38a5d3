#pragma once

#include <algorithm>
#include <cstdint>

#include "flywheel/base/clock.h"

namespace flywheel {

// Tells the monotonic time from the processor's cycle counter, which takes less than half as long to read, and does not
// wait for earlier loads. The counter is trusted only for about 0.1 ms after a reading of the real clock. So one that
// jumps or changes its rate puts the time out by less than a millisecond, and long durations are exact. One thread
// only.
class CycleClock {
 public:
  static constexpr std::uint64_t kTrustedCycles = 1 << 18;
  // The rate is measured anew over each stretch of this length. During the first, every reading is a real one.
  static constexpr std::uint64_t kCalibrationCycles = 1 << 28;

  explicit CycleClock(Clock& real) : real_(real) {}

  std::int64_t ns_at(std::uint64_t cycles) {
    const std::uint64_t elapsed = cycles - last_.cycles;
    if (elapsed >= kTrustedCycles || trusted_ns_ == 0) [[unlikely]] {
      return read_real_clock(cycles);
    }
    return last_.ns + static_cast<std::int64_t>(elapsed * trusted_ns_ / kTrustedCycles);
  }

 private:
  struct Reading {
    std::uint64_t cycles = 0;
    std::int64_t ns = 0;
  };

  std::int64_t read_real_clock(std::uint64_t cycles) {
    last_ = {cycles, real_.monotonic_ns()};
    if (calibrated_.ns == 0) calibrated_ = last_;
    if (const std::uint64_t stretch = cycles - calibrated_.cycles; stretch >= kCalibrationCycles) {
      const auto stretch_ns = static_cast<std::uint64_t>(last_.ns - calibrated_.ns);
      trusted_ns_ = std::min<std::uint64_t>(stretch_ns / (stretch / kTrustedCycles), kNsPerMs);
      calibrated_ = last_;
    }
    return last_.ns;
  }

  Clock& real_;
  Reading last_;
  Reading calibrated_;
  std::uint64_t trusted_ns_ = 0;  // How long kTrustedCycles take.
};

}  // namespace flywheel
