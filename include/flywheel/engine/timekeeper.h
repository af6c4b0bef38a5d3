#pragma once

#include <algorithm>
#include <cstdint>

#include "flywheel/base/clock.h"
#include "flywheel/store/access_tracker.h"
#include "flywheel/store/store.h"

namespace flywheel {

// The engine's idea of the time, which never goes back. A turn starts with exact readings of the monotonic and the wall
// clock; each command then costs one rough reading of the former.
class Timekeeper {
 public:
  Timekeeper(Clock& clock, Store& store, AccessTracker& access) : clock_(clock), store_(store), access_(access) {
    start_turn();
    started_ns_ = now_ns_;
  }

  void start_turn() {
    now_ns_ = std::max(now_ns_, clock_.monotonic_ns());
    wall_offset_us_ = clock_.unix_us() - now_ns_ / kNsPerUs;
    access_.set_now_seconds(now_ns_ / kNsPerSecond);
    publish();
  }
  std::int64_t read() { return now_ns_ = std::max(now_ns_, clock_.rough_monotonic_ns()); }
  // Lets the data see the last reading. Never within a command or a transaction.
  void publish() { store_.set_now_ms(unix_us() / 1000); }

  // As last read.
  std::int64_t now_ns() const { return now_ns_; }
  std::int64_t unix_us() const { return now_ns_ / kNsPerUs + wall_offset_us_; }
  std::int64_t started_ns() const { return started_ns_; }
  // The monotonic time so far from now; a wait of more than a century is cut to that.
  std::int64_t after_ms(std::int64_t duration_ms) const {
    constexpr std::int64_t kCenturyMs = std::int64_t{100} * 365 * 24 * 3600 * 1000;
    return now_ns_ + (duration_ms < kCenturyMs ? duration_ms : kCenturyMs) * kNsPerMs;
  }

 private:
  Clock& clock_;
  Store& store_;
  AccessTracker& access_;
  std::int64_t now_ns_ = 0;
  std::int64_t wall_offset_us_ = 0;
  std::int64_t started_ns_ = 0;
};

}  // namespace flywheel
