#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string_view>

#include "flywheel/store/collection.h"
#include "flywheel/store/stream/consumer_group.h"
#include "flywheel/store/stream/stream_chunk.h"

namespace flywheel {

// What deleting an entry does about the groups that have not finished with it.
enum class ReferencePolicy : std::uint8_t {
  kKeep,          // It stays pending.
  kDelete,        // It stops being pending.
  kAcknowledged,  // It is not deleted.
};

// Oldest first, entries go while the stream is longer than `max_length` or they are below `min_id`.
struct TrimRule {
  std::size_t max_length = std::numeric_limits<std::size_t>::max();
  StreamId min_id;
  // Under kKeep, only whole chunks go.
  bool approximate = false;
  // It stops at the first chunk that could take the number removed past this.
  std::size_t limit = std::numeric_limits<std::size_t>::max();
  ReferencePolicy policy = ReferencePolicy::kKeep;
  // Otherwise, as in Redis, it ends with the first chunk that could not go whole, even if that spared too many entries.
  bool is_thorough = true;
};

// All that a stream holds, owned in the manner of a SharedTree.
struct StreamContents {
  SharedTree<StreamChunk, StreamId> chunks;  // None is empty.
  SharedTree<ConsumerGroup, std::string_view> groups;
  StreamId last_id;  // No entry is above it.
  StreamId max_deleted_id;
  std::uint64_t entries_added = 0;

  StreamSummary summary() const;
  void retain() const;
  bool release_some(Heap& heap, Budget& budget);
};

class StreamSaver;

// An append-only log of entries, with its consumer groups.
//
// Every part lies in a SharedTree, so freezing and cloning cost O(1), and what changes afterwards is copied a node or a
// chunk at a time. A long trim or the end of a big group only cuts a branch off, for the store to free in slices.
class Stream final : public Collection {
 public:
  static constexpr Type kType = Type::kStream;

  // Returns whether to go on. It may change the groups, but not the entries.
  using Visitor = StreamChunk::Visitor;

  explicit Stream(Store& store);
  ~Stream() override;

  std::size_t length() const { return contents_.chunks.totals().weight; }
  StreamId last_id() const { return contents_.last_id; }
  StreamSummary summary() const { return contents_.summary(); }
  // Requires that no entry is above `last_id`.
  void set_counters(StreamId last_id, std::uint64_t entries_added, StreamId max_deleted_id);

  // Both bounds are included.
  void visit(StreamId first, StreamId last, Visitor visitor) const;
  void visit_backwards(StreamId first, StreamId last, Visitor visitor) const;
  std::optional<StreamEntry> find(StreamId id) const;
  std::optional<StreamEntry> first_entry(StreamId from = {}) const;
  std::optional<StreamEntry> last_entry() const;

  // Requires an id above last_id(), at least one field, and StreamChunk::is_storable().
  void append(StreamId id, StreamChunk::Fields fields, const ChunkLimits& limits);
  // Returns whether it was there. The groups are left alone.
  bool erase(StreamId id);
  // Returns how many entries it removed.
  std::size_t trim(const TrimRule& rule);

  const SharedTree<ConsumerGroup, std::string_view>& groups() const { return contents_.groups; }
  // These three require that the group is absent, present and present. A loan lasts until a group is next added or
  // erased, or the stream is cloned or saved.
  ConsumerGroup& add_group(std::string_view name, ConsumerGroup::Position position);
  ConsumerGroup& edit_group(std::string_view name);
  void erase_group(std::string_view name);

  // Whether some group has yet to read or to acknowledge this id.
  bool is_referenced(StreamId id) const;
  // Acknowledges the id in every group, and reports those in which it was pending.
  void drop_references(StreamId id, FunctionRef<void(std::string_view group)> dropped);

  // Where a group stands once it has been given `id`, the entry after `position`.
  ConsumerGroup::Position advanced(const ConsumerGroup::Position& position, StreamId id) const;
  // How many entries a group has yet to be given, unless deletions have made that unknown.
  std::optional<std::int64_t> lag_of(const ConsumerGroup::Position& position) const;

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "stream"; }
  std::size_t weight() const override;
  std::size_t memory_bytes() const override;
  CollectionRef clone() const override;
  void write_to(ValueSink& sink) const override;
  void freeze() override;
  bool save_some(ValueSink& sink, Budget& budget) override;
  bool compact_some(std::uint64_t& cursor, Budget& budget) override;
  bool release_some(Budget& budget) override;

  // Visits everything; for tests.
  void check_invariants() const;

 private:
  Heap& heap() const { return store().heap(); }
  // Returns false if the judge stopped it.
  bool erase_in_chunk(StreamId chunk_key, FunctionRef<StreamChunk::Verdict(StreamId)> judge);
  void trim_chunks(const TrimRule& rule);
  void trim_entries(const TrimRule& rule, std::size_t allowed);
  void drop_references_up_to(StreamId last);
  std::size_t entries_in_chunks_below(StreamId end) const;
  std::size_t estimate_over_groups(std::size_t (ConsumerGroup::*measure)() const) const;

  StreamContents contents_;
  std::unique_ptr<StreamSaver> frozen_;
};

}  // namespace flywheel
