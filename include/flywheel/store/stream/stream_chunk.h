#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "flywheel/base/bytes.h"
#include "flywheel/store/stream/shared_tree.h"
#include "flywheel/store/stream/stream_id.h"

namespace flywheel {

// The stream-node-max-entries and stream-node-max-bytes settings; 0 is no limit.
struct ChunkLimits {
  std::size_t max_entries = 100;
  std::size_t max_bytes = 4096;
};

// One entry, lent until its stream next changes.
class StreamEntry {
 public:
  StreamId id() const { return id_; }
  std::size_t field_count() const { return field_count_; }
  // Each field and then its value, as packed items.
  void visit_items(FunctionRef<void(const char* item)> visitor) const;

 private:
  friend class StreamChunk;

  StreamId id_;
  std::size_t field_count_ = 0;
  const char* shared_fields_ = nullptr;  // Null if the fields are among the values.
  const char* values_ = nullptr;
};

// A run of consecutive entries in one allocation: an item of a SharedTree, whose weight is its number of entries.
//
//   Block | fields of the first entry ever added | entry ...
//   entry:  ms - base ms | sequence (less the base's, in the same ms) | payload size x 2 + has own fields | payload
//   payload:  value ...   or, with its own fields,   count | field value ...
//
// Numbers are base-128 varints and strings are packed items, so an entry costs about 3 bytes beyond its values. Erased
// entries are closed up at once. The block still counts them, and what a listpack of all its entries would take, so
// that chunks end where Redis's nodes do and approximate trimming removes the same entries.
class StreamChunk {
 public:
  using Fields = std::span<const std::string_view>;  // Field, value, field, value...
  // Returns whether to go on.
  using Visitor = FunctionRef<bool(const StreamEntry&)>;
  enum class Verdict : std::uint8_t { kKeep, kErase, kStop };

  // Bounds a chunk, and so an entry.
  static constexpr std::size_t kMostBytes = kGiB;
  static bool is_storable(Fields fields);

  // With its first entry. `expected_bytes` is a guess at how large it will grow.
  StreamChunk(Heap& heap, StreamId id, Fields fields, std::size_t expected_bytes);

  // No entry of this chunk is below the key, and every entry of an earlier chunk is.
  StreamId key() const { return base_id_; }
  StreamId first_id() const;
  // Even if that entry has been erased.
  StreamId last_added_id() const { return block_->last_added_id; }
  std::size_t entry_count() const { return block_->entry_count; }
  std::size_t used_bytes() const { return block_->used_bytes; }
  TreeTotals totals() const { return {1, entry_count(), Heap::charged_size(block_->allocated_bytes)}; }

  // These return false if the visitor did.
  bool visit(StreamId from, Visitor visitor) const;
  bool visit_backwards(StreamId from, Visitor visitor) const;

  // Returns false, having changed no entry, if this one belongs in a new chunk.
  bool append(Heap& heap, StreamId id, Fields fields, const ChunkLimits& limits);
  // Asks about each entry in order, and returns false if it was stopped. An empty chunk may only be released.
  bool erase_if(Heap& heap, FunctionRef<Verdict(StreamId)> judge);

  void retain() const { ++block_->references; }
  bool release_some(Heap& heap, Budget& budget);
  void compact(Heap& heap, Budget& budget);

 private:
  struct Block {
    StreamId last_added_id;
    std::uint32_t references = 1;
    std::uint32_t allocated_bytes = 0;  // These three count from the start of the block.
    std::uint32_t used_bytes = 0;
    std::uint32_t entries_offset = 0;
    std::uint32_t field_count = 0;
    std::uint32_t entry_count = 0;
    std::uint32_t added_count = 0;
    std::uint32_t listpack_bytes = 0;  // But for its two counts of entries.
  };

  // An entry whose id alone has been decoded.
  struct Record {
    StreamId id;
    bool has_own_fields;
    const char* payload;
    const char* end;
  };

  char* at(std::size_t offset) const { return reinterpret_cast<char*>(block_) + offset; }
  Record record_at(const char* start) const;
  StreamEntry entry_of(const Record& record) const;
  bool is_full(Fields fields, const ChunkLimits& limits) const;
  bool shares_fields(Fields fields) const;
  void write(Heap& heap, StreamId id, Fields fields);
  // Leaves the block with one owner, and room for `bytes` in all.
  void resize(Heap& heap, std::size_t bytes);

  StreamId base_id_;
  Block* block_;
};

}  // namespace flywheel
