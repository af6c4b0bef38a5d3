#pragma once

#include <bit>
#include <cstdint>
#include <span>

#include "flywheel/base/budget.h"
#include "flywheel/base/function_ref.h"
#include "flywheel/base/prefetch.h"
#include "flywheel/store/bucket.h"
#include "flywheel/store/entry.h"
#include "flywheel/store/key_hash.h"
#include "flywheel/store/store.h"

namespace flywheel {

// Finds entries by name. The leading bits of a hash's order pick a segment, as in extendible hashing, and the rest pick
// a bucket in it. A segment grows by a fifth at a time up to 64 buckets and then splits, so no change moves more than
// 496 entries and buckets stay 72 to 86% full: about 9 bytes an entry. It shrinks and merges likewise.
//
// An entry's tag is the 12 bits of its order that follow the segment's, and then 4 bits from the hash's own tag. So the
// tag gives the home bucket at any size, and only a split has to read the entries, which costs a cache miss each.
//
// The table does not free entries: its owner does, through release_some(). Callbacks must not insert or erase.
//
// Invariants, verified by check_invariants():
//  1. An entry lies in the segment that its order selects, in its home bucket or past buckets that count it as
//  overflow.
//  2. Home buckets rise with the order, so a cursor that is an order stays valid however the table is resized.
class Table {
 public:
  // One past the greatest order: where a scan or a walk ends.
  static constexpr std::uint64_t kEnd = std::uint64_t{1} << 32;

  // A table that takes `expected_size` entries, up to a segment's worth, without growing.
  explicit Table(Store& store, std::size_t expected_size = 0);
  Table(Table&& other) noexcept;
  Table& operator=(Table&& other) noexcept;
  ~Table();

  std::size_t size() const { return size_; }
  Store& store() const { return *store_; }

  Entry* find(const Key& key) const {
    return find_if(key.hash, [&](const Entry& entry) { return entry.name() == key.name; });
  }

  // The first entry that may have this hash and that `accept` takes.
  template <typename Accept>
  Entry* find_if(KeyHash hash, const Accept& accept) const {
    const Place place = locate(hash, [&](const Entry* entry) { return accept(*entry); });
    return place.bucket != nullptr ? entry_at(*place.bucket, place.index) : nullptr;
  }

  // Requires that the name is absent.
  void insert(KeyHash hash, Entry* entry);
  // These two only compare the old address, so the entry there may already be freed.
  void replace(KeyHash hash, const Entry* old_address, Entry* entry);
  void erase(KeyHash hash, const Entry* address);

  // For prefetching: where a search starts, and then the first entry that it would compare, which is not read.
  const Bucket* home_bucket(KeyHash hash) const {
    const Segment segment = segment_for(hash.order());
    return buckets_of(segment) + home_of(segment, tag_of(segment.depth, hash));
  }
  const Entry* likely_entry(KeyHash hash) const {
    return find_if(hash, [](const Entry& /*entry*/) { return true; });
  }

  // Visits exactly the entries from order `from` up to the order returned, which is about a bucket's worth.
  std::uint64_t scan(std::uint64_t from, FunctionRef<void(Entry&)> visit) const;

  // Visits the whole segment that holds order `from`, hashing nothing, and returns the order after it. If `visit`
  // returns false, it stops and returns `from`. So a walk meets every lasting entry, but some more than once.
  std::uint64_t walk(std::uint64_t from, FunctionRef<bool(Entry&)> visit) const;
  void for_each(FunctionRef<void(Entry&)> visit) const;

  // Collects the entries stored in the bucket at order `from`, for a clock hand, and returns the order after it.
  std::uint64_t collect_bucket(std::uint64_t from, FunctionRef<void(Entry&)> collect) const;

  // Every entry is equally likely. Requires one.
  Entry* random_entry() const;

  // For a round of compaction: moves the segment at `from` if need be, and keeps whichever address `relocate` gives for
  // each of its entries. Returns where to go on. A resize between calls may make it miss or repeat a few.
  std::uint64_t compact(std::uint64_t from, Budget& budget, FunctionRef<Entry*(Entry*)> relocate);

  // Hands entries to `release`, and returns true when none is left. Only this and the destructor may follow.
  bool release_some(Budget& budget, FunctionRef<void(Entry*)> release);

  // Of the buckets and the directory. O(size / 400).
  std::size_t memory_bytes() const;
  void check_invariants() const;

 private:
  static constexpr unsigned kTagLowBits = 0xf;

  struct Segment {
    Heap::Ref ref : 40;
    std::uint64_t buckets : 7;
    std::uint64_t depth : 5;   // How many leading bits of the order all its entries share.
    std::uint64_t count : 12;  // Kept only in the segment's first place in the directory.
  };

  struct Place {
    Bucket* bucket = nullptr;
    unsigned index = 0;
  };

  struct Member {
    Bucket::Tag tag;
    Entry* entry;
  };

  template <typename Accept>
  Place locate(KeyHash hash, const Accept& accept) const {
    const Segment segment = segment_for(hash.order());
    Bucket* const buckets = buckets_of(segment);
    const Bucket::Tag tag = tag_of(segment.depth, hash);
    std::size_t at = home_of(segment, tag);
    for (std::size_t probes = segment.buckets; probes > 0; --probes) {
      Bucket& bucket = buckets[at];
      for (unsigned matches = bucket.match(tag); matches != 0; matches &= matches - 1) {
        const auto index = static_cast<unsigned>(std::countr_zero(matches));
        if (accept(entry_at(bucket, index))) return {&bucket, index};
      }
      if (bucket.overflow == 0) break;
      at = at + 1 == segment.buckets ? 0 : at + 1;
    }
    return {};
  }

  const Segment* directory() const { return depth_ == 0 ? &only_segment_ : directory_; }
  Segment* directory() { return depth_ == 0 ? &only_segment_ : directory_; }
  std::size_t directory_size() const { return std::size_t{1} << depth_; }
  std::size_t index_of(std::uint64_t order) const { return order >> (32 - depth_); }
  std::size_t places_of(Segment segment) const { return std::size_t{1} << (depth_ - segment.depth); }
  std::size_t first_index_of(std::uint64_t order) const { return index_of(order) & -places_of(segment_for(order)); }
  Segment segment_for(std::uint64_t order) const { return directory()[index_of(order)]; }
  Bucket* buckets_of(Segment segment) const { return static_cast<Bucket*>(store_->heap().address_of(segment.ref)); }
  Entry* entry_at(const Bucket& bucket, unsigned index) const {
    return static_cast<Entry*>(store_->heap().address_of(bucket.ref(index)));
  }
  static Bucket::Tag tag_of(unsigned depth, KeyHash hash) {
    const unsigned low_bits = hash.tag() & kTagLowBits;
    return static_cast<Bucket::Tag>(((hash.order() << depth >> 16) & ~kTagLowBits) | (low_bits != 0 ? low_bits : 1));
  }
  static std::size_t home_of(Segment segment, Bucket::Tag tag) { return (tag & ~kTagLowBits) * segment.buckets >> 16; }
  static std::size_t home_at(Segment segment, std::uint64_t order) {
    return home_of(segment, tag_of(segment.depth, {order << 8}));
  }
  static std::uint64_t order_after_bucket(Segment segment, std::uint64_t order);

  void place(Segment segment, Member member);
  Segment build(std::span<const Member> members, std::size_t room, unsigned depth);
  std::size_t dismantle(Segment segment, Member* members);
  void install(std::size_t first_index, Segment segment);
  void rebuild(std::size_t first_index);
  void split(std::size_t first_index);
  bool merge_with_buddy(std::size_t first_index);
  void resize_directory(unsigned depth);
  void free_storage();

  Store* store_;  // Null once moved from.
  union {
    Segment only_segment_;  // At depth 0.
    Segment* directory_;
  };
  std::uint64_t size_ : 56 = 0;
  std::uint64_t depth_ : 8 = 0;
  std::uint32_t deepest_segments_ = 1;  // The directory halves when none is as deep as it is.
  std::uint32_t released_places_ = 0;   // How far release_some() has come in the directory.
};
static_assert(sizeof(Table) == 32);

// With the next one, to which it may have overflowed.
inline void prefetch_bucket(const Bucket* bucket) {
  prefetch(bucket);
  prefetch(bucket + 1);
}

// All of a typical one.
inline void prefetch_entry(const Entry* entry) {
  prefetch(entry);
  prefetch(entry, 48);
  prefetch(entry, 96);
}

}  // namespace flywheel
