#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/base/shared_bytes.h"
#include "flywheel/store/store.h"
#include "flywheel/store/stream/shared_tree.h"
#include "flywheel/store/stream/stream_id.h"
#include "flywheel/store/value_sink.h"

namespace flywheel {

// The name of a group or consumer, owned in the manner of a SharedTree's item. Its text never moves.
class SharedName {
 public:
  SharedName(Store& store, std::string_view text) : block_(SharedBytes::copy_of(store.structures(), text).release()) {}

  std::string_view view() const { return block_->view(); }
  std::size_t memory_bytes() const { return Heap::charged_size(block_->allocated_bytes()); }
  bool is(const SharedName& other) const { return block_ == other.block_; }

  void retain() const { ++block_->references; }
  void release() const { SharedBytes::adopt(block_); }

 private:
  SharedBytes::Block* block_;
};

struct Consumer {
  SharedName name;
  std::int64_t seen_ms = 0;
  std::int64_t active_ms = -1;
  std::size_t pending_count = 0;  // Kept by the group.

  ConsumerSummary summary() const { return {name.view(), seen_ms, active_ms, pending_count}; }

  std::string_view key() const { return name.view(); }
  TreeTotals totals() const { return {.count = 1, .bytes = name.memory_bytes()}; }
  void retain() const { name.retain(); }
  bool release_some(Heap& heap, Budget& budget) const;
};

struct PendingEntry {
  StreamId id;
  SharedName consumer;  // Borrowed from the consumer, which outlives its pending entries.
  std::int64_t delivery_ms = 0;
  std::int64_t delivery_count = 0;

  PendingSummary summary() const { return {id, consumer.view(), delivery_ms, delivery_count}; }

  StreamId key() const { return id; }
};

// A consumer group, an item of its stream's tree of groups. It is three trees:
//
//   pending     id -> consumer, time and count of deliveries     40 bytes an entry
//   owned       (consumer, id), for one consumer's view          24 bytes an entry
//   consumers   name -> times, number of pending entries
//
// Invariant: `owned` and each consumer's count say just what `pending` does. The group knows nothing of the stream's
// entries, and an id stays pending when its entry is deleted.
class ConsumerGroup {
 public:
  static constexpr std::int64_t kUnknownCount = -1;

  using PendingVisitor = FunctionRef<bool(const PendingEntry&)>;

  // How far the group has read.
  struct Position {
    StreamId last_delivered_id;
    std::int64_t entries_read = kUnknownCount;

    bool operator==(const Position&) const = default;
  };

  ConsumerGroup(Store& store, std::string_view name, Position position)
      : store_(&store), name_(store, name), position_(position) {}

  GroupSummary summary() const;
  const Position& position() const { return position_; }
  void set_position(Position position) { position_ = position; }

  const SharedTree<Consumer, std::string_view>& consumers() const { return consumers_; }
  // Adds the consumer if it is absent, as seen now. The loan lasts until a consumer is next added or erased.
  Consumer& edit_consumer(std::string_view name);
  // With its pending entries. Requires that it is present.
  void erase_consumer(std::string_view name);

  const SharedTree<PendingEntry, StreamId>& pending() const { return pending_; }
  void visit_pending_of(const Consumer& consumer, StreamId from, PendingVisitor visitor) const;
  // Makes the id pending for this consumer, whether or not it was for any.
  void assign(StreamId id, Consumer& consumer, std::int64_t delivery_ms, std::int64_t delivery_count);
  // Returns whether it was pending.
  bool acknowledge(StreamId id);

  // As in Collection.
  std::size_t weight() const { return 1 + consumers_.size() + 2 * pending_.size(); }
  std::size_t memory_bytes() const;
  // `cursor` stays below 2^kCursorBits.
  static constexpr unsigned kCursorBits = 40;
  bool compact_some(std::uint64_t& cursor, Budget& budget);
  // Writes what follows stream_group(), and removes what it has written. `owned_ids_due` starts at 0.
  bool drain_some(ValueSink& sink, std::size_t& owned_ids_due, Budget& budget);

  std::string_view key() const { return name_.view(); }
  void retain() const;
  bool release_some(Heap& heap, Budget& budget);

  // O(size x log size); for tests.
  void check_invariants() const;

 private:
  struct OwnedId {
    SharedName consumer;
    StreamId id;

    const OwnedId& key() const { return *this; }
    bool operator==(const OwnedId& other) const { return consumer.is(other.consumer) && id == other.id; }
    bool operator<(const OwnedId& other) const {
      return consumer.is(other.consumer) ? id < other.id : consumer.view() < other.consumer.view();
    }
  };

  Heap& heap() const { return store_->heap(); }
  void disown(const PendingEntry& entry);

  Store* store_;
  SharedName name_;
  Position position_;
  SharedTree<PendingEntry, StreamId> pending_;
  SharedTree<OwnedId, OwnedId> owned_;
  SharedTree<Consumer, std::string_view> consumers_;
};

}  // namespace flywheel
