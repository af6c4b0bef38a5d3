#include "flywheel/engine/aging.h"

#include <algorithm>

#include "flywheel/engine/settings.h"
#include "flywheel/store/dataset.h"

namespace flywheel {

Aging::Aging(Dataset& dataset, AccessTracker& access, const Settings& settings, std::int64_t now_ns)
    : dataset_(dataset), access_(access), settings_(settings), mode_(access.mode()), started_ns_(now_ns) {}

void Aging::start_if_due(std::int64_t now_ns) {
  const std::int64_t elapsed_seconds = (now_ns - started_ns_) / kNsPerSecond;
  const bool mode_changed = mode_ != access_.mode();
  if (!mode_changed && (running_ || elapsed_seconds < AccessTracker::kAgingPeriodSeconds)) return;
  counter_decay_ = 0;
  if (settings_.lfu_decay_time > 0) {
    undecayed_minutes_ += elapsed_seconds / 60;
    counter_decay_ = static_cast<unsigned>(std::min<std::int64_t>(undecayed_minutes_ / settings_.lfu_decay_time, 255));
    undecayed_minutes_ %= settings_.lfu_decay_time;
  }
  mode_ = access_.mode();
  started_ns_ = now_ns;
  database_ = 0;
  position_ = 0;
  running_ = true;
  resetting_ = mode_changed;
}

void Aging::advance(Budget& budget) {
  while (running_ && !budget.exhausted()) {
    position_ = dataset_[database_].index().walk(position_, [&](const Entry& entry) {
      if (resetting_) {
        access_.reset(entry);
      } else {
        access_.age(entry, counter_decay_);
      }
      budget.spend();
      return true;
    });
    budget.spend();
    if (position_ < KeyIndex::kEnd) continue;
    position_ = 0;
    running_ = ++database_ < dataset_.count();
  }
}

}  // namespace flywheel
