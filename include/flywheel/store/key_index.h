#pragma once

#include <cstdint>
#include <memory_resource>
#include <vector>

#include "flywheel/base/slot.h"
#include "flywheel/store/table.h"

namespace flywheel {

// The tables of one database, by slot. An aligned run of slots shares a table until that holds 128 keys, and then
// splits in two; sparse neighbours merge again. So 100 keys make one table, and a crowded slot has its own.
//
// A cursor is a KeyHash::position(), which no resizing changes. The methods are Table's, over all slots.
class KeyIndex {
 public:
  static constexpr std::uint64_t kEnd = Table::kEnd << kSlotBits;

  explicit KeyIndex(Store& store);

  std::size_t size() const { return size_; }

  const Table& table_of(KeyHash hash) const { return tables_[number_of(hash.slot())]; }
  void insert(KeyHash hash, Entry* entry);
  void replace(KeyHash hash, const Entry* old_address, Entry* entry) {
    tables_[number_of(hash.slot())].replace(hash, old_address, entry);
  }
  void erase(KeyHash hash, const Entry* address);

  // Visits exactly the entries from `from` up to the position returned: at most about `wanted` of them.
  std::uint64_t scan(std::uint64_t from, std::size_t wanted, FunctionRef<void(Entry&)> visit) const;
  std::uint64_t walk(std::uint64_t from, FunctionRef<bool(Entry&)> visit) const;
  void for_each(FunctionRef<void(Entry&)> visit) const;
  std::uint64_t collect_bucket(std::uint64_t from, FunctionRef<void(Entry&)> collect) const;
  Entry* random_entry() const;
  std::uint64_t compact(std::uint64_t from, Budget& budget, FunctionRef<Entry*(Entry*)> relocate);
  bool release_some(Budget& budget, FunctionRef<void(Entry*)> release);

  std::size_t table_count() const { return tables_.size(); }
  std::size_t memory_bytes() const;
  void check_invariants() const;

 private:
  struct SlotRun {
    std::uint16_t first;
    std::uint16_t count;  // A power of two that divides `first`.
  };

  std::size_t number_of(std::uint64_t slot) const { return numbers_[slot >> slot_shift_]; }
  std::uint64_t position_after(std::size_t number, std::uint64_t next_order) const;
  std::uint64_t scan_shared(std::size_t number, std::uint64_t from, std::size_t wanted,
                            FunctionRef<void(Entry&)> visit) const;
  void set_table(std::size_t number, Table table, SlotRun run);
  void split(std::size_t number);
  bool merge_with_buddy(std::size_t number);

  Store& store_;
  std::pmr::vector<std::uint16_t> numbers_;  // By slot >> slot_shift_: an index into the next two.
  std::pmr::vector<Table> tables_;
  std::pmr::vector<SlotRun> runs_;
  std::pmr::vector<std::size_t> group_sizes_;  // Keys in each 64 tables, so that sampling need not pass every table.
  unsigned slot_shift_ = kSlotBits;
  std::size_t size_ = 0;
};

}  // namespace flywheel
