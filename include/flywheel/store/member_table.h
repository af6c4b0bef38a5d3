#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>

#include "flywheel/store/table.h"

namespace flywheel {

// The members of a big hash, set or sorted set: a Table that owns its entries, and can be frozen for a snapshot.
// Names are hashed by Hasher::member(). Entries are lent as const, until that member next changes or the command ends.
//
// Freezing flips the epoch, as for a database. The first change to a member that is not yet saved puts a copy aside.
class MemberTable {
 public:
  explicit MemberTable(Store& store, std::size_t expected_size = 0) : table_(store, expected_size) {}

  std::size_t size() const { return table_.size(); }
  // For looking up, scanning, sampling and prefetching.
  const Table& table() const { return table_; }
  Key key_of(std::string_view name) const { return table_.store().hasher().member(name); }
  const Entry* find(const Key& member) const { return table_.find(member); }

  // `old` is the member's present entry, or null. The entry keeps its address if its size stays the same, and its wheel
  // note if it has a deadline before and after. It is returned mutable only so that the caller can set that note.
  Entry* put(const Key& member, const Entry* old, std::string_view value, std::int64_t deadline_ms = kNoDeadline);
  void erase(const Key& member, const Entry& entry);

  // As in Collection. The caller remembers size() when it freezes.
  void freeze();
  bool save_some(Budget& budget, FunctionRef<void(const Entry&)> save);
  // `moved` runs while both copies exist.
  bool compact_some(std::uint64_t& cursor, Budget& budget, FunctionRef<void(const Entry& from, const Entry& to)> moved);
  // Must have returned true before the table is destroyed.
  bool release_some(Budget& budget);

  std::size_t memory_bytes() const { return entry_bytes_ + table_.memory_bytes(); }

 private:
  struct Frozen {
    std::pmr::deque<Entry*> old_versions;
    std::uint64_t position = 0;
  };

  Heap& heap() const { return table_.store().heap(); }
  Entry* claim(const Entry& entry);

  Table table_;
  std::unique_ptr<Frozen> frozen_;
  std::uint64_t entry_bytes_ : 63 = 0;
  std::uint64_t epoch_ : 1 = 0;
};

}  // namespace flywheel
