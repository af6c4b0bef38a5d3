#pragma once

#include <cstdint>

#include "flywheel/base/budget.h"
#include "flywheel/store/access_tracker.h"

namespace flywheel {

class Dataset;
struct Settings;

// Walks all keys every few minutes to keep their few access bits meaningful, and resets them when the eviction policy
// changes between recency and frequency.
class Aging {
 public:
  Aging(Dataset& dataset, AccessTracker& access, const Settings& settings, std::int64_t now_ns);

  void start_if_due(std::int64_t now_ns);
  bool running() const { return running_; }
  void advance(Budget& budget);

 private:
  Dataset& dataset_;
  AccessTracker& access_;
  const Settings& settings_;
  AccessTracker::Mode mode_;
  std::int64_t started_ns_;
  std::int64_t undecayed_minutes_ = 0;
  unsigned counter_decay_ = 0;
  unsigned database_ = 0;
  std::uint64_t position_ = 0;
  bool running_ = false;
  bool resetting_ = false;
};

}  // namespace flywheel
