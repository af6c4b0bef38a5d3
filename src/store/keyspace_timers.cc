// A keyspace's two timing wheels: the deadlines of keys, and the alarms of values that have work of their own.

#include <algorithm>
#include <string>

#include "flywheel/base/check.h"
#include "flywheel/store/keyspace.h"
#include "flywheel/store/prefetch_batch.h"

namespace flywheel {
namespace {

constexpr std::int64_t kLatestAlarmMs = (std::int64_t{1} << 48) - 1;
constexpr std::size_t kAlarmNoteOffset = 7;

WheelNote alarm_note_of(const Entry& entry) { return load<WheelNote>(entry.value().data() + kAlarmNoteOffset); }

void write_alarm(Entry& entry, std::int64_t alarm_ms, WheelNote note) {
  store(entry.mutable_value() + 1, alarm_ms);
  store(entry.mutable_value() + kAlarmNoteOffset, note);
}

}  // namespace

std::int64_t Keyspace::mean_ttl_ms() const {
  if (size_with_deadline() == 0) return 0;
  const auto mean_deadline_ms = static_cast<std::int64_t>(deadline_sum_ms_ / size_with_deadline());
  return std::max<std::int64_t>(mean_deadline_ms - store_.now_ms(), 0);
}

void Keyspace::note_deadline(const Key& key, Entry& entry, std::int64_t old_ms) {
  const std::int64_t deadline_ms = entry.deadline_ms();
  if (deadline_ms == old_ms) return;
  deadline_sum_ms_ += deadline_ms - old_ms;
  if (deadline_ms == kNoDeadline) {
    deadlines_.disarm();
  } else if (old_ms == kNoDeadline) {
    entry.set_note(deadlines_.arm(key.hash, deadline_ms));
  } else if (deadline_ms < old_ms) {
    entry.set_note(deadlines_.rearm(entry.note(), key.hash, deadline_ms));
  } else {
    return;
  }
  tend_deadlines();
}

const Entry* Keyspace::set_alarm(const Key& key, const Entry& entry, std::int64_t alarm_ms) {
  alarm_ms = std::min(alarm_ms, kLatestAlarmMs);
  const std::int64_t old_ms = alarm_ms_of(entry);
  if (alarm_ms == old_ms) return &entry;
  auto* changed = const_cast<Entry*>(&entry);  // An alarm is no part of a snapshot.
  if (alarm_ms == kNoDeadline) {
    changed = splice(key, changed, 1, kAlarmBytes, 0);
    changed->mutable_value()[0] = static_cast<char>(form_of(*changed));
    alarms_.disarm();
  } else if (old_ms == kNoDeadline) {
    changed = splice(key, changed, 1, 0, kAlarmBytes);
    changed->mutable_value()[0] = static_cast<char>(changed->value()[0] | kAlarmBit);
    write_alarm(*changed, alarm_ms, alarms_.arm(key.hash, alarm_ms));
  } else {
    write_alarm(*changed, alarm_ms, alarms_.rearm(alarm_note_of(entry), key.hash, alarm_ms));
  }
  tend_alarms();
  return changed;
}

void Keyspace::tend_deadlines() {
  const auto refile = [this](KeyHash hint, WheelNote note) {
    if (Entry* const entry = owner_of_deadline(hint, note)) refile_deadline(hint, *entry);
  };
  deadlines_.tidy([this](std::span<const KeyHash> hints) { prefetch(hints); }, refile);
  note_work(deadlines_);
}

void Keyspace::tend_alarms() {
  const auto refile = [this](KeyHash hint, WheelNote note) {
    if (Entry* const entry = owner_of_alarm(hint, note)) refile_alarm(hint, *entry);
  };
  alarms_.tidy([this](std::span<const KeyHash> hints) { prefetch(hints); }, refile);
  note_work(alarms_);
}

// These need no claim(), since a note is no part of a snapshot.
Entry* Keyspace::owner_of_deadline(KeyHash hint, WheelNote note) const {
  return const_cast<Entry*>(
      find_by_hint(hint, [&](const Entry& entry) { return entry.has_deadline() && entry.note() == note; }));
}

Entry* Keyspace::owner_of_alarm(KeyHash hint, WheelNote note) const {
  return const_cast<Entry*>(
      find_by_hint(hint, [&](const Entry& entry) { return has_alarm(entry) && alarm_note_of(entry) == note; }));
}

void Keyspace::refile_deadline(KeyHash hint, Entry& entry) {
  entry.set_note(deadlines_.file(hint, entry.deadline_ms()));
}

void Keyspace::refile_alarm(KeyHash hint, Entry& entry) {
  const std::int64_t alarm_ms = alarm_ms_of(entry);
  write_alarm(entry, alarm_ms, alarms_.file(hint, alarm_ms));
}

void Keyspace::prefetch(std::span<const KeyHash> hints) const {
  static_assert(TimingWheel::kBatchHints <= PrefetchBatch::kCapacity);
  PrefetchBatch batch;
  for (const KeyHash hint : hints) {
    batch.add(index_.table_of(hint), hint);
  }
  batch.load_buckets_and_entries();
}

bool Keyspace::expire_some(Budget& budget, DueHandler expire) {
  const auto fire = [&](WheelNote note, std::span<const KeyHash> hints) {
    prefetch(hints);
    for (const KeyHash hint : hints) {
      budget.spend(2);
      Entry* const entry = owner_of_deadline(hint, note);
      if (entry == nullptr) continue;
      if (entry->expired_at(store_.now_ms())) {
        expire({entry->name(), hint}, *entry);
      } else {
        refile_deadline(hint, *entry);
      }
    }
  };
  while (!budget.exhausted()) {
    if (!deadlines_.advance(fire)) return true;
  }
  return false;
}

bool Keyspace::ring_alarms(Budget& budget, DueHandler ring) {
  const auto fire = [&](WheelNote note, std::span<const KeyHash> hints) {
    prefetch(hints);
    for (const KeyHash hint : hints) {
      budget.spend(2);
      Entry* const entry = owner_of_alarm(hint, note);
      if (entry == nullptr) continue;
      // Filed first, so that the key keeps a hint whatever `ring` does with it.
      refile_alarm(hint, *entry);
      if (store_.now_ms() <= alarm_ms_of(*entry) || budget.exhausted()) continue;
      const std::string name(entry->name());
      ring({name, hint}, *entry);
    }
  };
  while (!budget.exhausted()) {
    if (!alarms_.advance(fire)) return true;
  }
  return false;
}

const Entry* Keyspace::sample_with_deadline(bool earliest) {
  const TimingWheel::Sample sample = earliest ? deadlines_.sample_earliest() : deadlines_.sample_any();
  Entry* const entry = owner_of_deadline(sample.hint, sample.note);
  if (entry != nullptr && !(earliest && deadlines_.belongs_later(sample.note, entry->deadline_ms()))) return entry;
  deadlines_.remove(sample);
  if (entry != nullptr) refile_deadline(sample.hint, *entry);
  return nullptr;
}

void Keyspace::check_timers() const {
  std::size_t with_deadline = 0;
  std::size_t with_alarm = 0;
  __int128_t deadline_sum_ms = 0;
  index_.for_each([&](const Entry& entry) {
    const KeyHash hash = store_.hasher().key(entry.name()).hash;
    FW_CHECK(!entry.has_deadline() || deadlines_.answers_for(entry.note(), hash, entry.deadline_ms()));
    FW_CHECK(!has_alarm(entry) || alarms_.answers_for(alarm_note_of(entry), hash, alarm_ms_of(entry)));
    with_deadline += entry.has_deadline() ? 1 : 0;
    with_alarm += has_alarm(entry) ? 1 : 0;
    deadline_sum_ms += entry.deadline_ms();
  });
  FW_CHECK(with_deadline == size_with_deadline() && with_alarm == size_with_alarm());
  FW_CHECK(deadline_sum_ms == deadline_sum_ms_);
}

}  // namespace flywheel
