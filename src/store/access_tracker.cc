#include "flywheel/store/access_tracker.h"

#include <algorithm>

namespace flywheel {
namespace {

constexpr unsigned kScaleBits = 5;  // Each scale's unit is 32 of the one before.
constexpr unsigned kCoarsestScale = 3;
constexpr unsigned kMostCredit = 3;  // With more, keys that are no longer wanted linger.

}  // namespace

unsigned AccessTracker::counted(unsigned access) {
  if ((access & kCreditMask) < kMostCredit * kOneCredit) access += kOneCredit;
  const unsigned counter = access & kCounterMask;
  const unsigned above_new = counter - std::min(counter, kNewCounter);
  return counter < kCounterMask && random_.one_in(above_new * log_factor_ + 1) ? access + 1 : access;
}

std::uint64_t AccessTracker::idle_seconds(const Entry& entry) const {
  const unsigned shift = ((entry.access() >> kTimeBits) & kCoarsestScale) * kScaleBits;
  return (((now_seconds_ >> shift) - entry.access()) & kTimeMask) << shift;
}

void AccessTracker::age(const Entry& entry, unsigned counter_decay) const {
  unsigned access = entry.access();
  if (mode_ == Mode::kFrequency) {
    access -= std::min(counter(entry), counter_decay);
  } else {
    const unsigned scale = (access >> kTimeBits) & kCoarsestScale;
    const std::uint64_t half_range = std::uint64_t{1} << (scale * kScaleBits + kTimeBits - 1);
    const std::uint64_t idle = idle_seconds(entry);
    if (idle < half_range) return;
    const unsigned new_scale = std::min(scale + 1, kCoarsestScale);
    const std::uint64_t used_at = now_seconds_ - (scale == kCoarsestScale ? half_range : idle);
    access = new_scale << kTimeBits | ((used_at >> (new_scale * kScaleBits)) & kTimeMask);
  }
  if (access != entry.access()) entry.set_access(access);
}

}  // namespace flywheel
