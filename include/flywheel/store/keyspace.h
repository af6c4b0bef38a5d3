#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>
#include <optional>
#include <span>
#include <string_view>

#include "flywheel/base/function_ref.h"
#include "flywheel/store/key_index.h"
#include "flywheel/store/timing_wheel.h"
#include "flywheel/store/value.h"

namespace flywheel {

class Snapshot;

// The keys of one database, with their deadlines. It tells nobody of changes, and hides nothing that has expired: that
// is the engine's part.
//
// It owns its entries and lends them as const, so every change passes through here, and a running snapshot gets the old
// value first. A loan ends when that key is next changed, or when the command ends; changes return the new address.
// A parameter `old` is the key's present entry, or null if it has none.
class Keyspace final : public Garbage {
 public:
  // Eviction's state for this database; see Evictor.
  struct EvictionState {
    std::pmr::deque<KeyHash> probation;
    std::uint64_t hand = 0;
  };

  // `work_due_ms` is lowered to whenever expire_some() or ring_alarms() will have work.
  Keyspace(Store& store, std::int64_t& work_due_ms);

  Store& store() const { return store_; }
  const KeyIndex& index() const { return index_; }
  std::size_t size() const { return index_.size(); }
  std::size_t size_with_deadline() const { return deadlines_.armed_count(); }
  std::size_t size_with_alarm() const { return alarms_.armed_count(); }
  std::int64_t mean_ttl_ms() const;

  const Entry* find(const Key& key) const { return index_.table_of(key.hash).find(key); }
  // The entry with exactly this hash, if `accept` takes it.
  const Entry* find_by_hint(KeyHash hint, FunctionRef<bool(const Entry&)> accept) const;

  // These replace whatever the key held. The new bytes may lie in any entry, the old one included.
  const Entry* put_string(const Key& key, const Entry* old, std::string_view text, std::int64_t deadline_ms);
  const Entry* put_blob(const Key& key, const Entry* old, SharedBytes text, std::int64_t deadline_ms);
  const Entry* put_packed(const Key& key, const Entry* old, Form form, std::string_view body, std::int64_t deadline_ms);
  const Entry* put_object(const Key& key, const Entry* old, CollectionRef object, std::int64_t deadline_ms);
  // The value and deadline of `source`, which is another key of any database. To rename, share and then erase `source`.
  enum class Copy : std::uint8_t { kClone, kShareWithDyingSource };
  const Entry* put_copy(const Key& key, const Entry* old, const Entry& source, Copy how);

  // These change a value in place, and update `entry`. What they return is valid as long as the loan.
  // Makes the string at least `size` long, with zeros, in amortised time for the growth alone.
  std::span<char> edit_string(const Key& key, const Entry*& entry, std::size_t size);
  // Replaces `removed` bytes of a packed body at `offset` by room for `inserted`, and returns that room.
  char* splice_body(const Key& key, const Entry*& entry, std::size_t offset, std::size_t removed, std::size_t inserted);
  Collection& edit_object(const Entry& entry);

  const Entry* set_deadline(const Key& key, const Entry& entry, std::int64_t deadline_ms);
  // Has ring_alarms() report this collection just after `alarm_ms`; kNoDeadline cancels. A put also cancels.
  const Entry* set_alarm(const Key& key, const Entry& entry, std::int64_t alarm_ms);
  void erase(const Key& key, const Entry& entry);

  // Sliced; they return true when nothing more is due. `expire` must erase the key. `ring` must erase it, or set or
  // cancel its alarm; a time still in the past brings another call.
  using DueHandler = FunctionRef<void(const Key&, const Entry&)>;
  bool expire_some(Budget& budget, DueHandler expire);
  bool ring_alarms(Budget& budget, DueHandler ring);
  std::int64_t next_due_ms() const { return std::min(deadlines_.next_due_ms(), alarms_.next_due_ms()); }

  // A key with a deadline, from anywhere or from among the earliest. Null if this try met a stale or misplaced hint,
  // which it mends. Requires size_with_deadline() > 0.
  const Entry* sample_with_deadline(bool earliest);
  EvictionState& eviction() { return eviction_; }

  // One step of a round of compaction; see KeyIndex::compact(). Heavy collections are left to `defer`.
  std::uint64_t compact_keys(std::uint64_t from, Budget& budget, FunctionRef<void(CollectionRef)> defer);
  TimingWheel& deadlines() { return deadlines_; }
  TimingWheel& alarms() { return alarms_; }

  bool release_some(Budget& budget) override;
  void dispose() override { delete this; }

  // O(size x bucket); for tests.
  void check_invariants() const;

 private:
  friend class Snapshot;

  // Lets a running snapshot save the entry, and gives the right to change it.
  Entry* claim(const Entry& entry);
  Entry* put(const Key& key, const Entry* old, Entry::Kind kind, std::string_view value, std::int64_t deadline_ms);
  Entry* rewrite(const Key& key, Entry* entry, Entry::Kind kind, std::string_view value, std::int64_t deadline_ms);
  Entry* splice(const Key& key, Entry* entry, std::size_t offset, std::size_t removed, std::size_t inserted);
  void note_deadline(const Key& key, Entry& entry, std::int64_t old_ms);
  void note_work(const TimingWheel& wheel) { work_due_ms_ = std::min(work_due_ms_, wheel.next_due_ms()); }
  // After a change to that wheel, once every entry is whole again.
  void tend_deadlines();
  void tend_alarms();
  // The key whose deadline, or alarm, a hint answers for; null if it is stale.
  Entry* owner_of_deadline(KeyHash hint, WheelNote note) const;
  Entry* owner_of_alarm(KeyHash hint, WheelNote note) const;
  void refile_deadline(KeyHash hint, Entry& entry);
  void refile_alarm(KeyHash hint, Entry& entry);
  void prefetch(std::span<const KeyHash> hints) const;
  void check_timers() const;

  Store& store_;
  std::int64_t& work_due_ms_;
  KeyIndex index_;
  TimingWheel deadlines_;
  TimingWheel alarms_;
  __int128_t deadline_sum_ms_ = 0;
  EvictionState eviction_;

  bool epoch_ = false;
  Snapshot* snapshot_ = nullptr;  // While it has entries left to save here.
  unsigned snapshot_database_ = 0;
};

}  // namespace flywheel
