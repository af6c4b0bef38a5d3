#pragma once

#include <cstdint>
#include <deque>

#include "flywheel/base/clock.h"
#include "flywheel/engine/stats.h"

namespace flywheel {

// How fast the counters grew over the last sixteen ticks.
class Rates {
 public:
  void sample(std::int64_t now_ns, const Stats& stats) {
    // Every tick comes in a turn of its own, so this counter fails to grow only if the counters were reset.
    if (!samples_.empty() && stats.eventloop_cycles <= samples_.back().stats.eventloop_cycles) samples_.clear();
    if (samples_.size() > kTicks) samples_.pop_front();
    samples_.push_back({.at_ns = now_ns, .stats = stats});
  }

  double per_second(std::uint64_t Stats::*counter) const {
    if (samples_.size() < 2) return 0;
    const Sample& first = samples_.front();
    const Sample& last = samples_.back();
    if (last.stats.*counter < first.stats.*counter) return 0;
    return static_cast<double>(last.stats.*counter - first.stats.*counter) * kNsPerSecond /
           static_cast<double>(last.at_ns - first.at_ns);
  }

 private:
  static constexpr std::size_t kTicks = 16;

  struct Sample {
    std::int64_t at_ns;
    Stats stats;
  };

  std::deque<Sample> samples_;
};

}  // namespace flywheel
