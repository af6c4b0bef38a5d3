#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <memory_resource>
#include <string_view>
#include <vector>

#include "flywheel/base/budget.h"
#include "flywheel/base/function_ref.h"

namespace flywheel {

class Store;

// The sessions that have read each key since it last changed. It grows, shrinks and is freed in small steps.
//
//   key -> [id][id]...     8 bytes each, ascending
//
// A session that stops tracking leaves its id behind, until the key changes or its list has doubled.
class TrackingTable {
 public:
  TrackingTable(Store& store, std::pmr::memory_resource& memory);
  ~TrackingTable();

  std::size_t key_count() const;
  std::size_t reader_count() const { return reader_count_; }

  void add(std::string_view key, std::uint64_t reader_id, FunctionRef<bool(std::uint64_t id)> still_tracks);
  // Visits the key's readers, forgets the key, and returns how many they were.
  std::size_t take(std::string_view key, FunctionRef<void(std::uint64_t id)> visit);
  // Requires a key. The view lasts until that key is next added or taken.
  std::string_view random_key() const;
  void clear();

  bool compact_some(std::uint64_t& cursor, Budget& budget);

 private:
  struct Keys;

  Store& store_;
  std::unique_ptr<Keys> keys_;  // Null until there is one.
  std::pmr::vector<std::uint64_t> scratch_ids_;
  std::size_t reader_count_ = 0;
};

}  // namespace flywheel
