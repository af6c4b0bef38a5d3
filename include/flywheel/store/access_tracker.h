#pragma once

#include <cstdint>

#include "flywheel/base/random.h"
#include "flywheel/store/entry.h"

namespace flywheel {

// Keeps what eviction needs to know about a key in the 13 access bits of its entry.
//
//   by recency:    referenced (1) | scale (2) | time (10)
//   by frequency:  unused (1) | probation (1) | credit (3) | counter (8)
//
// The time counts units of 1, 32, 1024 or 32768 seconds, by its scale, and wraps. age() moves it to a coarser scale
// before it could, so an idle time is exact for 8 minutes and then within 7%, up to half a year. `referenced` orders
// the keys of one second. `credit` is what the clock hand takes, and the counter is the logarithmic one of OBJECT FREQ.
class AccessTracker {
 public:
  enum class Mode : std::uint8_t { kRecency, kFrequency };

  // Every key must be aged about this often.
  static constexpr std::int64_t kAgingPeriodSeconds = 300;

  explicit AccessTracker(Random& random) : random_(random) {}

  Mode mode() const { return mode_; }
  // The bits of existing keys mean nothing in the new mode until they are reset().
  void set_mode(Mode mode) { mode_ = mode; }
  void set_log_factor(std::uint64_t log_factor) { log_factor_ = log_factor; }
  // From the monotonic clock.
  void set_now_seconds(std::int64_t seconds) { now_seconds_ = static_cast<std::uint64_t>(seconds); }

  void reset(const Entry& entry) const { entry.set_access(mode_ == Mode::kRecency ? stamp() : kNewCounter); }

  void touch(const Entry& entry) {
    const unsigned access = mode_ == Mode::kRecency ? stamp() | kReferenced : counted(entry.access());
    if (access != entry.access()) entry.set_access(access);  // Leaves the cache line clean when it can.
  }

  void age(const Entry& entry, unsigned counter_decay) const;

  // By recency.
  std::uint64_t idle_seconds(const Entry& entry) const;
  static bool referenced(const Entry& entry) { return (entry.access() & kReferenced) != 0; }
  static void clear_referenced(const Entry& entry) { entry.set_access(entry.access() & ~kReferenced); }

  // By frequency.
  static unsigned counter(const Entry& entry) { return entry.access() & kCounterMask; }
  static unsigned credit(const Entry& entry) { return (entry.access() & kCreditMask) / kOneCredit; }
  static void take_credit(const Entry& entry) { entry.set_access(entry.access() - kOneCredit); }
  static bool on_probation(const Entry& entry) { return (entry.access() & kProbation) != 0; }
  static void set_probation(const Entry& entry, bool on) {
    entry.set_access((entry.access() & ~kProbation) | (on ? kProbation : 0));
  }

 private:
  static constexpr unsigned kTimeBits = 10;
  static constexpr unsigned kTimeMask = (1U << kTimeBits) - 1;
  static constexpr unsigned kReferenced = 1U << 12;
  static constexpr unsigned kCounterMask = 0xff;
  static constexpr unsigned kNewCounter = 5;
  static constexpr unsigned kOneCredit = 1U << 8;
  static constexpr unsigned kCreditMask = 7U << 8;
  static constexpr unsigned kProbation = 1U << 11;

  unsigned stamp() const { return now_seconds_ & kTimeMask; }
  unsigned counted(unsigned access);

  Random& random_;
  Mode mode_ = Mode::kRecency;
  std::uint64_t log_factor_ = 10;
  std::uint64_t now_seconds_ = 0;
};

}  // namespace flywheel
