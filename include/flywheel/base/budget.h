#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "flywheel/base/clock.h"

namespace flywheel {

// How much background work may be done before clients are served again.
// A unit is about one cache miss: one entry visited, moved or freed, or 256 bytes copied.
class Budget {
 public:
  explicit Budget(std::int64_t units) : units_left_(units) {}

  // Also ends when the clock has advanced by `duration_ns`.
  Budget(std::int64_t units, Clock& clock, std::int64_t duration_ns)
      : units_left_(units),
        next_look_(units - kUnitsPerLook),
        clock_(&clock),
        end_ns_(clock.monotonic_ns() + duration_ns) {}

  static Budget unlimited() { return Budget(std::numeric_limits<std::int64_t>::max()); }

  bool exhausted() const { return units_left_ <= 0; }

  void spend(std::size_t units = 1) {
    units_left_ -= static_cast<std::int64_t>(units);
    if (units_left_ > next_look_ || clock_ == nullptr) return;
    next_look_ = units_left_ - kUnitsPerLook;
    if (clock_->monotonic_ns() >= end_ns_) units_left_ = 0;
  }

  void spend_bytes(std::size_t bytes) { spend(1 + bytes / 256); }

 private:
  static constexpr std::int64_t kUnitsPerLook = 128;

  std::int64_t units_left_;
  std::int64_t next_look_ = 0;
  Clock* clock_ = nullptr;
  std::int64_t end_ns_ = 0;
};

}  // namespace flywheel
