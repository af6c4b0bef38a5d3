#include "flywheel/store/table.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>
#include <vector>

#include "flywheel/base/check.h"
#include "flywheel/base/prefetch.h"

namespace flywheel {
namespace {

constexpr std::size_t kMostBuckets = 64;
constexpr unsigned kDeepest = 28;  // Room for 10^11 entries.
constexpr std::size_t kMergedCount = 256;
constexpr std::size_t kEntriesAhead = 16;
constexpr unsigned kTagTopBit = 0x8000;

// A lone bucket can fill up; with more, the probes would get long.
constexpr std::size_t capacity_of(std::size_t buckets) { return buckets == 1 ? Bucket::kPlaces : buckets * 31 / 4; }
constexpr std::size_t kMostEntries = capacity_of(kMostBuckets);

// Enough for `count` entries and a fifth more.
constexpr std::size_t buckets_for(std::size_t count) {
  return count < Bucket::kPlaces - 2 ? 1 : std::clamp<std::size_t>((count * 2 + 12) / 13, 2, kMostBuckets);
}

constexpr bool is_sparse(std::size_t count, std::size_t buckets) { return buckets > 1 && count * 2 < buckets * 7; }

// Of a typical entry, the header and the name.
void prefetch_name(const Entry* entry) {
  prefetch(entry);
  prefetch(entry, 27);
}

// Calls `visit` with each place whose bit is set, until it returns false.
template <typename Visit>
bool each_place(unsigned places, const Visit& visit) {
  for (; places != 0; places &= places - 1) {
    if (!visit(static_cast<unsigned>(std::countr_zero(places)))) return false;
  }
  return true;
}

}  // namespace

Table::Table(Store& store, std::size_t expected_size) : store_(&store), only_segment_(build({}, expected_size, 0)) {}

Table::Table(Table&& other) noexcept : store_(nullptr), directory_(nullptr) { *this = std::move(other); }

Table& Table::operator=(Table&& other) noexcept {
  free_storage();
  store_ = std::exchange(other.store_, nullptr);
  if (other.depth_ == 0) {
    only_segment_ = other.only_segment_;
  } else {
    directory_ = other.directory_;
  }
  size_ = other.size_;
  depth_ = other.depth_;
  deepest_segments_ = other.deepest_segments_;
  released_places_ = other.released_places_;
  return *this;
}

Table::~Table() { free_storage(); }

void Table::free_storage() {
  if (store_ == nullptr) return;
  for (std::size_t index = released_places_; index < directory_size(); index += places_of(directory()[index])) {
    store_->heap().free(buckets_of(directory()[index]), directory()[index].buckets * sizeof(Bucket));
  }
  if (depth_ > 0) store_->heap().free(directory_, directory_size() * sizeof(Segment));
}

void Table::insert(KeyHash hash, Entry* entry) {
  Segment* segment = &directory()[first_index_of(hash.order())];
  while (segment->count == capacity_of(segment->buckets)) {
    const std::size_t first_index = first_index_of(hash.order());
    if (segment->buckets == kMostBuckets) {
      split(first_index);
    } else {
      rebuild(first_index);
    }
    segment = &directory()[first_index_of(hash.order())];
  }
  place(*segment, {tag_of(segment->depth, hash), entry});
  ++segment->count;
  ++size_;
}

void Table::replace(KeyHash hash, const Entry* old_address, Entry* entry) {
  const Place found = locate(hash, [&](const Entry* candidate) { return candidate == old_address; });
  FW_CHECK(found.bucket != nullptr);
  found.bucket->set_ref(found.index, store_->heap().ref_of(entry));
}

void Table::erase(KeyHash hash, const Entry* address) {
  const Place found = locate(hash, [&](const Entry* candidate) { return candidate == address; });
  FW_CHECK(found.bucket != nullptr);
  found.bucket->tags[found.index] = 0;

  const std::size_t first_index = first_index_of(hash.order());
  Segment& segment = directory()[first_index];
  Bucket* const buckets = buckets_of(segment);
  for (std::size_t at = home_at(segment, hash.order()); &buckets[at] != found.bucket; at = (at + 1) % segment.buckets) {
    buckets[at].uncount_overflow();
  }
  --segment.count;
  --size_;

  const bool sparse = is_sparse(segment.count, segment.buckets);
  if (segment.count < kMergedCount / 2 && merge_with_buddy(first_index)) {
    while (merge_with_buddy(first_index_of(hash.order()))) {
    }
  } else if (sparse) {
    rebuild(first_index);
  }
}

void Table::place(Segment segment, Member member) {
  Bucket* const buckets = buckets_of(segment);
  for (std::size_t at = home_of(segment, member.tag);; at = at + 1 == segment.buckets ? 0 : at + 1) {
    Bucket& bucket = buckets[at];
    if (const unsigned empty = bucket.match(0); empty != 0) {
      const auto index = static_cast<unsigned>(std::countr_zero(empty));
      bucket.tags[index] = member.tag;
      bucket.set_ref(index, store_->heap().ref_of(member.entry));
      return;
    }
    bucket.count_overflow();
  }
}

Table::Segment Table::build(std::span<const Member> members, std::size_t room, unsigned depth) {
  const std::size_t buckets = buckets_for(room);
  void* const memory = std::memset(store_->heap().allocate(buckets * sizeof(Bucket)), 0, buckets * sizeof(Bucket));
  const Segment segment = {.ref = store_->heap().ref_of(memory) & 0xff'ffff'ffff,
                           .buckets = buckets & 0x7f,
                           .depth = depth & 0x1f,
                           .count = members.size() & 0xfff};
  // place() would stall at every step, loading a bucket's tags just after one of them was stored.
  Bucket* const first = buckets_of(segment);
  const Heap& heap = store_->heap();
  std::array<unsigned, kMostBuckets> filled;
  std::fill_n(filled.begin(), buckets, 0);
  for (const Member& member : members) {
    std::size_t at = home_of(segment, member.tag);
    for (; filled[at] == Bucket::kPlaces; at = at + 1 == buckets ? 0 : at + 1) {
      first[at].count_overflow();
    }
    const unsigned index = filled[at]++;
    first[at].set_ref(index, heap.ref_of(member.entry));
    first[at].tags[index] = member.tag;
  }
  return segment;
}

// Frees the segment, and returns how many entries it wrote to `members`.
std::size_t Table::dismantle(Segment segment, Member* members) {
  std::size_t count = 0;
  for (const Bucket& bucket : std::span(buckets_of(segment), segment.buckets)) {
    each_place(bucket.occupied(), [&](unsigned index) {
      members[count++] = {bucket.tags[index], entry_at(bucket, index)};
      return true;
    });
  }
  store_->heap().free(buckets_of(segment), segment.buckets * sizeof(Bucket));
  return count;
}

void Table::install(std::size_t first_index, Segment segment) {
  std::fill_n(directory() + first_index, places_of(segment), segment);
}

void Table::rebuild(std::size_t first_index) {
  const Segment old = directory()[first_index];
  std::array<Member, kMostEntries> members;
  const std::size_t count = dismantle(old, members.data());
  install(first_index, build({members.data(), count}, count, old.depth));
}

void Table::split(std::size_t first_index) {
  const Segment old = directory()[first_index];
  const unsigned depth = old.depth + 1U;
  FW_CHECK(depth <= kDeepest);
  if (depth > depth_) {
    resize_directory(depth);
    first_index *= 2;
  }
  std::array<Member, kMostEntries> storage;
  const std::span members(storage.data(), dismantle(old, storage.data()));
  const auto is_low = [](const Member& member) { return (member.tag & kTagTopBit) == 0; };
  const std::size_t high_count = std::ranges::partition(members, is_low).size();
  for (std::size_t index = 0; index < members.size() + kEntriesAhead; ++index) {
    if (index < members.size()) prefetch_name(members[index].entry);
    if (index < kEntriesAhead) continue;
    Member& member = members[index - kEntriesAhead];
    member.tag = tag_of(depth, store_->hasher().member(member.entry->name()).hash);
  }
  const std::size_t low_count = members.size() - high_count;
  install(first_index, build(members.first(low_count), low_count, depth));
  install(first_index + places_of(old) / 2, build(members.last(high_count), high_count, depth));
  if (depth == depth_) deepest_segments_ += 2;
}

bool Table::merge_with_buddy(std::size_t first_index) {
  const Segment segment = directory()[first_index];
  if (segment.depth == 0) return false;
  const Segment buddy = directory()[first_index ^ places_of(segment)];
  if (buddy.depth != segment.depth || std::size_t{buddy.count} + segment.count > kMergedCount) return false;

  std::array<Member, kMergedCount> members;
  const bool is_low = (first_index & places_of(segment)) == 0;
  const std::size_t low_count = dismantle(is_low ? segment : buddy, members.data());
  const std::size_t count = low_count + dismantle(is_low ? buddy : segment, members.data() + low_count);
  for (std::size_t index = 0; index < count; ++index) {
    const unsigned tag = members[index].tag;
    const unsigned order_bits = (index < low_count ? 0 : kTagTopBit) | (tag >> 1 & ~kTagLowBits);
    members[index].tag = static_cast<Bucket::Tag>(order_bits | (tag & kTagLowBits));
  }
  install(first_index & ~places_of(segment), build({members.data(), count}, count, segment.depth - 1U));
  if (segment.depth == depth_) deepest_segments_ -= 2;
  if (deepest_segments_ == 0) resize_directory(depth_ - 1U);
  return true;
}

void Table::resize_directory(unsigned depth) {
  const std::size_t size = std::size_t{1} << depth;
  Segment only = directory()[0];
  Segment* const resized = depth == 0 ? &only : static_cast<Segment*>(store_->heap().allocate(size * sizeof(Segment)));
  deepest_segments_ = 0;
  for (std::size_t index = 0; index < size; ++index) {
    resized[index] = directory()[depth > depth_ ? index / 2 : index * 2];
    deepest_segments_ += resized[index].depth == depth ? 1 : 0;
  }
  if (depth_ > 0) store_->heap().free(directory_, directory_size() * sizeof(Segment));
  depth_ = depth & 0xff;
  if (depth == 0) {
    only_segment_ = only;
  } else {
    directory_ = resized;
  }
}

// The least order whose home is the next bucket, or that lies in the next segment.
std::uint64_t Table::order_after_bucket(Segment segment, std::uint64_t order) {
  const std::uint64_t width = kEnd >> segment.depth;
  constexpr std::uint64_t kSteps = 1 << 12;  // That a tag's bits of the order tell apart.
  const std::uint64_t next_step = ((home_at(segment, order) + 1) * kSteps + segment.buckets - 1) / segment.buckets;
  return (order & -width) + (next_step * width + kSteps - 1) / kSteps;
}

std::uint64_t Table::scan(std::uint64_t from, FunctionRef<void(Entry&)> visit) const {
  const Segment segment = segment_for(from);
  const std::uint64_t to = order_after_bucket(segment, from);
  std::size_t at = home_at(segment, from);
  for (std::size_t probes = segment.buckets; probes > 0; --probes, at = (at + 1) % segment.buckets) {
    const Bucket& bucket = buckets_of(segment)[at];
    each_place(bucket.occupied(), [&](unsigned index) {
      prefetch(entry_at(bucket, index));
      return true;
    });
    each_place(bucket.occupied(), [&](unsigned index) {
      Entry& entry = *entry_at(bucket, index);
      const std::uint32_t order = store_->hasher().member(entry.name()).hash.order();
      if (order >= from && order < to) visit(entry);
      return true;
    });
    if (bucket.overflow == 0) break;
  }
  return to;
}

std::uint64_t Table::walk(std::uint64_t from, FunctionRef<bool(Entry&)> visit) const {
  const Segment segment = segment_for(from);
  const std::span buckets(buckets_of(segment), segment.buckets);
  constexpr std::size_t kAhead = 3;
  for (std::size_t at = 0; at < buckets.size() + kAhead; ++at) {
    if (at < buckets.size()) {
      each_place(buckets[at].occupied(), [&](unsigned index) {
        prefetch_name(entry_at(buckets[at], index));
        return true;
      });
    }
    if (at < kAhead) continue;
    const Bucket& bucket = buckets[at - kAhead];
    if (!each_place(bucket.occupied(), [&](unsigned index) { return visit(*entry_at(bucket, index)); })) return from;
  }
  const std::uint64_t width = kEnd >> segment.depth;
  return (from & -width) + width;
}

void Table::for_each(FunctionRef<void(Entry&)> visit) const {
  for (std::uint64_t order = 0; order < kEnd;) {
    order = walk(order, [&](Entry& entry) {
      visit(entry);
      return true;
    });
  }
}

std::uint64_t Table::collect_bucket(std::uint64_t from, FunctionRef<void(Entry&)> collect) const {
  const Segment segment = segment_for(from);
  const Bucket& bucket = buckets_of(segment)[home_at(segment, from)];
  each_place(bucket.occupied(), [&](unsigned index) {
    prefetch(entry_at(bucket, index));
    collect(*entry_at(bucket, index));
    return true;
  });
  return order_after_bucket(segment, from);
}

// Picks a segment by its count, and then tries places in it until one is occupied.
Entry* Table::random_entry() const {
  FW_CHECK(size_ > 0);
  Random& random = store_->random();
  std::size_t index = 0;
  // Rejection takes two or three tries as a rule. But deleting in scan order can leave a few segments under a huge
  // directory, and then it is quicker to pass them all.
  const std::size_t expected_tries = directory_size() * kMostEntries / size_;
  if (expected_tries < size_ / kMergedCount) {
    do {
      index = random.below(directory_size());
    } while (index % places_of(directory()[index]) != 0 || random.below(kMostEntries) >= directory()[index].count);
  } else {
    for (std::size_t rank = random.below(size_); rank >= directory()[index].count;) {
      rank -= directory()[index].count;
      index += places_of(directory()[index]);
    }
  }
  const Segment segment = directory()[index];
  while (true) {
    const std::size_t cell = random.below(std::size_t{segment.buckets} * Bucket::kPlaces);
    const Bucket& bucket = buckets_of(segment)[cell / Bucket::kPlaces];
    const auto place = static_cast<unsigned>(cell % Bucket::kPlaces);
    if (bucket.tags[place] != 0) return entry_at(bucket, place);
  }
}

std::uint64_t Table::compact(std::uint64_t from, Budget& budget, FunctionRef<Entry*(Entry*)> relocate) {
  Heap& heap = store_->heap();
  if (depth_ > 0) directory_ = heap.compact(directory_, directory_size() * sizeof(Segment));
  const std::size_t first_index = first_index_of(from);
  Segment segment = directory()[first_index];
  if (heap.should_move(buckets_of(segment))) {
    segment.ref = heap.ref_of(heap.compact(buckets_of(segment), segment.buckets * sizeof(Bucket))) & 0xff'ffff'ffff;
    install(first_index, segment);
  }
  const std::span buckets(buckets_of(segment), segment.buckets);
  std::size_t at = home_at(segment, from);
  for (; at < buckets.size() && !budget.exhausted() && from < kEnd; ++at) {
    if (at + 1 < buckets.size()) {
      each_place(buckets[at + 1].occupied(), [&](unsigned index) {
        prefetch(entry_at(buckets[at + 1], index));
        return true;
      });
    }
    Bucket& bucket = buckets[at];
    each_place(bucket.occupied(), [&](unsigned index) {
      bucket.set_ref(index, heap.ref_of(relocate(entry_at(bucket, index))));
      return true;
    });
    budget.spend(Bucket::kPlaces);
    from = order_after_bucket(segment, from);
  }
  return from;
}

bool Table::release_some(Budget& budget, FunctionRef<void(Entry*)> release) {
  while (released_places_ < directory_size()) {
    const Segment segment = directory()[released_places_];
    for (Bucket& bucket : std::span(buckets_of(segment), segment.buckets)) {
      if (budget.exhausted()) return false;
      const unsigned occupied = bucket.occupied();
      each_place(occupied, [&](unsigned index) {
        prefetch(entry_at(bucket, index));
        return true;
      });
      each_place(occupied, [&](unsigned index) {
        release(entry_at(bucket, index));
        return true;
      });
      bucket.tags = {};
      budget.spend(static_cast<std::size_t>(std::popcount(occupied)));
    }
    store_->heap().free(buckets_of(segment), segment.buckets * sizeof(Bucket));
    released_places_ += static_cast<std::uint32_t>(places_of(segment));
  }
  return true;
}

std::size_t Table::memory_bytes() const {
  std::size_t bytes = depth_ == 0 ? 0 : directory_size() * sizeof(Segment);
  for (std::size_t index = 0; index < directory_size(); index += places_of(directory()[index])) {
    bytes += directory()[index].buckets * sizeof(Bucket);
  }
  return bytes;
}

void Table::check_invariants() const {
  std::size_t total = 0;
  std::size_t deepest = 0;
  for (std::size_t first = 0; first < directory_size(); first += places_of(directory()[first])) {
    const Segment segment = directory()[first];
    FW_CHECK(segment.depth <= depth_ && first % places_of(segment) == 0);
    for (const Segment& copy : std::span(directory() + first, places_of(segment))) {
      FW_CHECK(copy.ref == segment.ref && copy.buckets == segment.buckets && copy.depth == segment.depth);
    }
    const std::span buckets(buckets_of(segment), segment.buckets);
    std::vector<std::uint32_t> overflow(buckets.size());
    std::size_t count = 0;
    for (std::size_t at = 0; at < buckets.size(); ++at) {
      each_place(buckets[at].occupied(), [&](unsigned index) {
        const KeyHash hash = store_->hasher().member(entry_at(buckets[at], index)->name()).hash;
        FW_CHECK(tag_of(segment.depth, hash) == buckets[at].tags[index] && first_index_of(hash.order()) == first);
        for (std::size_t passed = home_at(segment, hash.order()); passed != at;
             passed = (passed + 1) % buckets.size()) {
          ++overflow[passed];
        }
        ++count;
        return true;
      });
    }
    const auto agrees = [](std::uint32_t real, std::uint8_t kept) {
      return kept == real || kept == Bucket::kMostOverflow;
    };
    FW_CHECK(std::ranges::equal(overflow, buckets, agrees, {}, &Bucket::overflow));
    FW_CHECK(count == segment.count && count <= capacity_of(buckets.size()));
    total += count;
    deepest += segment.depth == depth_ ? 1 : 0;
  }
  FW_CHECK(total == size_ && deepest == deepest_segments_);
}

}  // namespace flywheel
