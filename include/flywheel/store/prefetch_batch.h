#pragma once

#include <array>
#include <cstddef>

#include "flywheel/store/table.h"

namespace flywheel {

// Look-ups that are about to be made, whose cache misses should overlap. It changes no result.
//
// A prefetch that misses the TLB stays in the processor's window until its page is found, so few overlap if other work
// lies between them. Each step therefore first works out all its addresses, and then prefetches them in a bare loop.
// For the same reason, spreading the prefetches among the commands is slower.
class PrefetchBatch {
 public:
  static constexpr std::size_t kCapacity = 32;

  // Requires room. The table must not change or move before the batch is loaded.
  void add(const Table& table, KeyHash hash) {
    prefetch(&table);
    look_ups_[size_++] = {&table, hash};
  }

  // Enough for names that are likely to be new.
  void load_buckets() const;
  void load_buckets_and_entries() const;

 private:
  struct LookUp {
    const Table* table;
    KeyHash hash;
  };

  std::array<LookUp, kCapacity> look_ups_;
  std::size_t size_ = 0;
};

}  // namespace flywheel
