#pragma once

#include <cstdint>
#include <limits>
#include <memory_resource>
#include <optional>
#include <span>
#include <vector>

#include "flywheel/base/function_ref.h"
#include "flywheel/store/entry.h"
#include "flywheel/store/hint_list.h"

namespace flywheel {

// A hierarchical timing wheel (Varghese and Lauck, 1987) of hints. Level 0 ticks every 8 ms, and each level above is 64
// times coarser. Only buckets that hold something exist, so an idle wheel is a few words and a jump of the clock is
// nothing special. A coarse bucket fires half its width early, which leaves time to spread a big one in slices.
//
// The exact deadline stays with its owner, beside the note that arm() gave. Nothing is ever looked up or unlinked here:
// a hint is live if an owner with that hash holds its bucket's note, and otherwise stale. Stale hints go when they
// fire, or in a sweep of all buckets once they are a third of all. Where nothing expires, as on a replica or during a
// load, advance() is never called; so those who change a wheel also tidy() it.
//
// Invariant: each armed owner has a hint in the bucket that its note names, and that bucket fires by its deadline.
class TimingWheel {
 public:
  static constexpr std::int64_t kNever = std::numeric_limits<std::int64_t>::max();
  static constexpr std::int64_t kTickMs = 8;
  static constexpr std::size_t kBatchHints = 32;

  // Where a hint sits, until the wheel next changes.
  struct Sample {
    KeyHash hint;
    WheelNote note;
    std::size_t index;
  };

  TimingWheel(Store& store, std::size_t hint_bytes);

  [[nodiscard]] WheelNote arm(KeyHash hint, std::int64_t deadline_ms);
  // For a changed deadline. A later one costs nothing: the old hint fires early, and is filed again.
  [[nodiscard]] WheelNote rearm(WheelNote note, KeyHash hint, std::int64_t deadline_ms) {
    return buckets_[note].fires_ms - kTickMs <= deadline_ms ? note : file(hint, deadline_ms);
  }
  void disarm() { --armed_; }

  // When advance() next has work; a sweep is due at once.
  std::int64_t next_due_ms() const {
    if (closed_buckets_ > 0 || wants_sweep()) return 0;
    return order_.empty() ? kNever : buckets_[order_.front()].fires_ms;
  }

  // Takes a batch of hints out of a bucket that is due or being swept, and returns false if there is none. For each
  // hint whose owner holds `note`, `fire` must either disarm it or store the note from file().
  using Fire = FunctionRef<void(WheelNote note, std::span<const KeyHash> hints)>;
  bool advance(Fire fire);
  [[nodiscard]] WheelNote file(KeyHash hint, std::int64_t deadline_ms);

  // If the wheel is neglected, takes out a batch or two as advance() does. `refile` must file the owner of a live hint
  // again, even if it is overdue. The overdue gather in one bucket, which is left to advance() and to sweeps.
  using Prefetch = FunctionRef<void(std::span<const KeyHash> hints)>;
  using Refile = FunctionRef<void(KeyHash hint, WheelNote note)>;
  void tidy(Prefetch prefetch, Refile refile) {
    if (is_neglected()) [[unlikely]] {
      refile_some(prefetch, refile);
    }
  }

  // For eviction: a hint from anywhere, or from the bucket that fires first. They require hint_count() > 0.
  Sample sample_any() const;
  Sample sample_earliest() const;
  // Whether a deadline belongs in a bucket that fires after this one.
  bool belongs_later(WheelNote note, std::int64_t deadline_ms) const;
  // Removes a stale hint, or one whose owner is then filed again.
  void remove(const Sample& sample);

  std::size_t armed_count() const { return armed_; }
  std::size_t hint_count() const { return hints_; }
  std::size_t memory_bytes() const;

  // Sliced; they return true when done. `cursor` starts at 0.
  bool compact_some(std::uint64_t& cursor, Budget& budget);
  bool release_some(Budget& budget);

  // Whether the invariant holds for one owner. O(bucket); for tests.
  bool answers_for(WheelNote note, KeyHash hint, std::int64_t deadline_ms) const;

 private:
  // A steady clock needs about 130 buckets a level, and a sweep doubles that.
  static constexpr std::size_t kMostUsualBuckets = 2048;

  struct Bucket {
    std::int64_t fires_ms;
    std::uint8_t level;
    bool closed;  // Being swept: it takes no more hints.
    HintList hints;
  };

  struct Schedule {
    std::int64_t fires_ms;
    std::uint8_t level;
  };

  bool wants_sweep() const { return hints_ > armed_ + armed_ / 2 + kBatchHints; }
  // Half of the hints are stale, or buckets have long been due. Never inside advance() or tidy().
  bool is_neglected() const {
    return (hints_ > 2 * armed_ + 4 * kBatchHints || order_.size() > kMostUsualBuckets) && !is_firing_;
  }
  void refile_some(Prefetch prefetch, Refile refile);
  Schedule schedule_for(std::int64_t deadline_ms) const;
  WheelNote bucket_for(Schedule schedule);
  std::optional<WheelNote> next_to_drain();
  std::optional<WheelNote> next_to_tidy();
  std::optional<WheelNote> next_to_sweep();
  std::size_t drain_batch(WheelNote note, Fire fire);
  void retire_if_empty(WheelNote note);

  Store& store_;
  std::pmr::vector<Bucket> buckets_;   // By note.
  std::pmr::vector<WheelNote> order_;  // The buckets in use, by firing time.
  std::pmr::vector<WheelNote> unused_;
  std::size_t armed_ = 0;
  std::size_t hints_ = 0;
  std::uint32_t closed_buckets_ = 0;
  std::uint8_t hint_bytes_;
  bool is_firing_ = false;
};

}  // namespace flywheel
