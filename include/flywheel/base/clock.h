#pragma once

#include <cstdint>
#include <limits>

namespace flywheel {

inline constexpr std::int64_t kNsPerUs = 1000;
inline constexpr std::int64_t kNsPerMs = 1000 * kNsPerUs;
inline constexpr std::int64_t kNsPerSecond = 1000 * kNsPerMs;
inline constexpr std::int64_t kNeverNs = std::numeric_limits<std::int64_t>::max();

class Clock {
 public:
  virtual ~Clock() = default;

  // The wall clock, which may jump. Deadlines of keys follow it.
  virtual std::int64_t unix_us() = 0;
  // Never goes back. Time-outs and durations follow it.
  virtual std::int64_t monotonic_ns() = 0;
  // Cheaper, for the engine's thread alone. It may be a little off, and so go back by as much.
  virtual std::int64_t rough_monotonic_ns() { return monotonic_ns(); }
  // Blocks the calling thread.
  virtual void sleep_us(std::int64_t duration_us) = 0;
};

}  // namespace flywheel
