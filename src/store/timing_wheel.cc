#include "flywheel/store/timing_wheel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

constexpr unsigned kTickBits = 3;
constexpr unsigned kLevelBits = 6;
static_assert(TimingWheel::kTickMs == 1 << kTickBits);

// Later deadlines are filed as this one, in the year 10889, which keeps the arithmetic far from overflow.
constexpr std::int64_t kLastDeadlineMs = std::int64_t{1} << 48;

// When the bucket of the overdue fires: so they stay due even if the clock then goes back.
constexpr std::int64_t kOverdueMs = 0;

// Only a clock that keeps jumping back can come near the number that a note can name.
constexpr std::size_t kMostBuckets = 60'000;

}  // namespace

TimingWheel::TimingWheel(Store& store, std::size_t hint_bytes)
    : store_(store),
      buckets_(&store.structures()),
      order_(&store.structures()),
      unused_(&store.structures()),
      hint_bytes_(static_cast<std::uint8_t>(hint_bytes)) {}

WheelNote TimingWheel::arm(KeyHash hint, std::int64_t deadline_ms) {
  ++armed_;
  return file(hint, deadline_ms);
}

WheelNote TimingWheel::file(KeyHash hint, std::int64_t deadline_ms) {
  const WheelNote note = bucket_for(schedule_for(deadline_ms));
  buckets_[note].hints.push(hint);
  ++hints_;
  return note;
}

// The level is the coarsest whose width fits twice into the time left, so a hint that fires always descends.
TimingWheel::Schedule TimingWheel::schedule_for(std::int64_t deadline_ms) const {
  const std::int64_t now_ms = store_.now_ms();
  deadline_ms = std::min(deadline_ms, kLastDeadlineMs);
  if (deadline_ms < now_ms) return {.fires_ms = kOverdueMs, .level = 0};
  const auto ticks_left = static_cast<std::uint64_t>(deadline_ms - now_ms) >> kTickBits;
  const unsigned level = (static_cast<unsigned>(std::bit_width(ticks_left | 2)) - 2) / kLevelBits;
  const std::int64_t width_ms = kTickMs << (level * kLevelBits);
  const std::int64_t start_ms = deadline_ms & -width_ms;
  return {.fires_ms = level == 0 ? start_ms + kTickMs : start_ms - width_ms / 2,
          .level = static_cast<std::uint8_t>(level)};
}

WheelNote TimingWheel::bucket_for(Schedule schedule) {
  const auto fires_ms = [this](WheelNote note) { return buckets_[note].fires_ms; };
  auto at = std::ranges::lower_bound(order_, schedule.fires_ms, {}, fires_ms);
  for (; at != order_.end() && fires_ms(*at) == schedule.fires_ms; ++at) {
    if (buckets_[*at].level == schedule.level && !buckets_[*at].closed) return *at;
  }
  if (order_.size() >= kMostBuckets) {
    // Bring the next bucket forward, or share the last: firing early is always safe. The bucket before may be the one
    // that is being drained, and so may a closed one; a hint that went back into it would never leave.
    if (at == order_.end()) --at;
    Bucket& shared = buckets_[*at];
    shared.fires_ms = std::min(shared.fires_ms, schedule.fires_ms);
    closed_buckets_ -= std::exchange(shared.closed, false) ? 1 : 0;
    return *at;
  }
  if (unused_.empty()) {
    unused_.push_back(static_cast<WheelNote>(buckets_.size()));
    buckets_.push_back({.fires_ms = 0, .level = 0, .closed = false, .hints = HintList(store_, hint_bytes_)});
  }
  const WheelNote note = unused_.back();
  unused_.pop_back();
  buckets_[note].fires_ms = schedule.fires_ms;
  buckets_[note].level = schedule.level;
  order_.insert(at, note);
  return note;
}

// Real deadlines come before the spreading of coarse buckets, and that comes before a sweep.
std::optional<WheelNote> TimingWheel::next_to_drain() {
  std::optional<WheelNote> due;
  for (const WheelNote note : order_) {
    if (buckets_[note].fires_ms > store_.now_ms()) break;
    if (!due || buckets_[note].level < buckets_[*due].level) due = note;
    if (buckets_[note].level == 0) break;
  }
  return due ? due : next_to_sweep();
}

std::optional<WheelNote> TimingWheel::next_to_tidy() {
  const auto first =
      std::ranges::find_if(order_, [this](WheelNote note) { return buckets_[note].fires_ms != kOverdueMs; });
  if (first != order_.end() && buckets_[*first].fires_ms <= store_.now_ms()) return *first;
  return next_to_sweep();
}

std::optional<WheelNote> TimingWheel::next_to_sweep() {
  if (closed_buckets_ == 0) {
    if (!wants_sweep()) return std::nullopt;
    for (const WheelNote note : order_) {
      buckets_[note].closed = true;
    }
    closed_buckets_ = static_cast<std::uint32_t>(order_.size());
  }
  return *std::ranges::find_if(order_, [this](WheelNote note) { return buckets_[note].closed; });
}

bool TimingWheel::advance(Fire fire) {
  const std::optional<WheelNote> note = next_to_drain();
  if (note) drain_batch(*note, fire);
  return note.has_value();
}

void TimingWheel::refile_some(Prefetch prefetch, Refile refile) {
  const auto refile_batch = [&](WheelNote note, std::span<const KeyHash> hints) {
    prefetch(hints);
    for (const KeyHash hint : hints) {
      refile(hint, note);
    }
  };
  for (std::size_t drained = 0; drained < kBatchHints;) {
    const std::optional<WheelNote> note = next_to_tidy();
    if (!note) return;
    drained += drain_batch(*note, refile_batch);
  }
}

// Returns how many hints it took, at least one.
std::size_t TimingWheel::drain_batch(WheelNote note, Fire fire) {
  HintList& hints = buckets_[note].hints;
  std::array<KeyHash, kBatchHints> batch;
  const std::size_t count = std::min(batch.size(), hints.size());
  for (KeyHash& hint : std::span(batch.data(), count)) {
    hint = hints.at(hints.size() - 1);
    hints.remove(hints.size() - 1);
  }
  hints_ -= count;
  is_firing_ = true;
  fire(note, {batch.data(), count});
  is_firing_ = false;
  retire_if_empty(note);  // Only now, so that the note cannot name a new bucket while owners still hold it.
  return count;
}

void TimingWheel::retire_if_empty(WheelNote note) {
  Bucket& bucket = buckets_[note];
  if (bucket.hints.size() > 0) return;
  closed_buckets_ -= std::exchange(bucket.closed, false) ? 1 : 0;
  order_.erase(std::ranges::find(order_, note));
  unused_.push_back(note);
}

TimingWheel::Sample TimingWheel::sample_any() const {
  FW_CHECK(hints_ > 0);
  std::size_t index = store_.random().below(hints_);
  auto note = order_.begin();
  for (; index >= buckets_[*note].hints.size(); ++note) {
    index -= buckets_[*note].hints.size();
  }
  return {.hint = buckets_[*note].hints.at(index), .note = *note, .index = index};
}

TimingWheel::Sample TimingWheel::sample_earliest() const {
  FW_CHECK(hints_ > 0);
  const HintList& hints = buckets_[order_.front()].hints;
  const std::size_t index = store_.random().below(hints.size());
  return {.hint = hints.at(index), .note = order_.front(), .index = index};
}

bool TimingWheel::belongs_later(WheelNote note, std::int64_t deadline_ms) const {
  return order_.size() < kMostBuckets && schedule_for(deadline_ms).fires_ms > buckets_[note].fires_ms;
}

void TimingWheel::remove(const Sample& sample) {
  buckets_[sample.note].hints.remove(sample.index);
  --hints_;
  retire_if_empty(sample.note);
}

std::size_t TimingWheel::memory_bytes() const {
  std::size_t bytes =
      buckets_.capacity() * sizeof(Bucket) + (order_.capacity() + unused_.capacity()) * sizeof(WheelNote);
  for (const WheelNote note : order_) {
    bytes += buckets_[note].hints.memory_bytes();
  }
  return bytes;
}

// The cursor is a note and, in its low 32 bits, a chunk.
bool TimingWheel::compact_some(std::uint64_t& cursor, Budget& budget) {
  while (cursor >> 32 < buckets_.size()) {
    if (budget.exhausted()) return false;
    HintList& hints = buckets_[cursor >> 32].hints;
    if (const auto chunk = static_cast<std::uint32_t>(cursor); chunk < hints.chunk_count()) {
      hints.compact_chunk(chunk);
      ++cursor;
    } else {
      cursor = ((cursor >> 32) + 1) << 32;
    }
    budget.spend();
  }
  return true;
}

bool TimingWheel::release_some(Budget& budget) {
  for (; !buckets_.empty(); buckets_.pop_back()) {
    for (HintList& hints = buckets_.back().hints; hints.size() > 0; budget.spend()) {
      if (budget.exhausted()) return false;
      hints.drop_last_chunk();
    }
  }
  return true;
}

bool TimingWheel::answers_for(WheelNote note, KeyHash hint, std::int64_t deadline_ms) const {
  if (note >= buckets_.size()) return false;
  const Bucket& bucket = buckets_[note];
  if (bucket.fires_ms - kTickMs > deadline_ms) return false;
  for (std::size_t index = 0; index < bucket.hints.size(); ++index) {
    if (bucket.hints.at(index) == hint) return true;
  }
  return false;
}

}  // namespace flywheel
