#include "flywheel/store/prefetch_batch.h"

#include <span>

namespace flywheel {

[[gnu::flatten]] void PrefetchBatch::load_buckets() const {
  std::array<const Bucket*, kCapacity> buckets;
  for (std::size_t index = 0; index < size_; ++index) {
    buckets[index] = look_ups_[index].table->home_bucket(look_ups_[index].hash);
  }
  for (const Bucket* const bucket : std::span(buckets.data(), size_)) {
    prefetch_bucket(bucket);
  }
}

[[gnu::flatten]] void PrefetchBatch::load_buckets_and_entries() const {
  load_buckets();
  std::array<const Entry*, kCapacity> entries;
  std::size_t count = 0;
  for (const LookUp& look_up : std::span(look_ups_.data(), size_)) {
    entries[count] = look_up.table->likely_entry(look_up.hash);
    count += entries[count] != nullptr ? 1 : 0;
  }
  // A burst this long does not all arrive. Asking three times saves a twentieth of a pipelined GET or SET on AMD EPYC.
  for (int pass = 0; pass < 3; ++pass) {
    for (const Entry* const entry : std::span(entries.data(), count)) {
      prefetch_entry(entry);
    }
  }
}

}  // namespace flywheel
