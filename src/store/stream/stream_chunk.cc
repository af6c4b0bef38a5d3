#include "flywheel/store/stream/stream_chunk.h"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <vector>

#include "flywheel/store/packed_item.h"
#include "listpack_size.h"
#include "varint.h"

namespace flywheel {
namespace {

std::size_t text_bytes_of(StreamChunk::Fields fields) {
  std::size_t bytes = 0;
  for (const std::string_view text : fields) {
    bytes += text.size();
  }
  return bytes;
}

std::uint32_t narrow(std::size_t number) { return static_cast<std::uint32_t>(number); }

// Aligned for a Block, and using all that the heap would charge anyway.
std::size_t allocation_for(std::size_t bytes) { return Heap::charged_size(round_up(bytes, alignof(StreamId))); }

}  // namespace

void StreamEntry::visit_items(FunctionRef<void(const char*)> visitor) const {
  const char* shared_field = shared_fields_;
  const char* value = values_;
  const char*& field = shared_fields_ != nullptr ? shared_field : value;
  for (std::size_t i = 0; i < field_count_; ++i) {
    visitor(field);
    field += packed_size_at(field);
    visitor(value);
    value += packed_size_at(value);
  }
}

bool StreamChunk::is_storable(Fields fields) {
  return fields.size() <= kMostBytes / 8 && text_bytes_of(fields) <= kMostBytes;
}

StreamChunk::StreamChunk(Heap& heap, StreamId id, Fields fields, std::size_t expected_bytes) : base_id_(id) {
  const std::size_t field_count = fields.size() / 2;
  std::size_t entries_offset = sizeof(Block);
  std::size_t listpack_bytes = kEmptyListpackBytes + listpack_size_of(field_count) + listpack_size_of(0);
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    entries_offset += PackedItem(fields[i]).size();
    listpack_bytes += listpack_size_of(fields[i]);
  }
  const std::size_t bytes = allocation_for(std::max(entries_offset, expected_bytes));
  block_ = new (heap.allocate(bytes)) Block{.allocated_bytes = narrow(bytes),
                                            .used_bytes = narrow(entries_offset),
                                            .entries_offset = narrow(entries_offset),
                                            .field_count = narrow(field_count),
                                            .listpack_bytes = narrow(listpack_bytes)};
  char* to = at(sizeof(Block));
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    to = PackedItem(fields[i]).write(to);
  }
  write(heap, id, fields);
}

StreamChunk::Record StreamChunk::record_at(const char* start) const {
  const std::uint64_t ms_step = read_varint(start);
  const std::uint64_t sequence = read_varint(start) + (ms_step == 0 ? base_id_.sequence : 0);
  const std::uint64_t shape = read_varint(start);
  return {.id = {base_id_.ms + ms_step, sequence},
          .has_own_fields = shape % 2 == 1,
          .payload = start,
          .end = start + shape / 2};
}

StreamEntry StreamChunk::entry_of(const Record& record) const {
  StreamEntry entry;
  entry.id_ = record.id;
  entry.values_ = record.payload;
  entry.field_count_ = record.has_own_fields ? read_varint(entry.values_) : block_->field_count;
  entry.shared_fields_ = record.has_own_fields ? nullptr : at(sizeof(Block));
  return entry;
}

StreamId StreamChunk::first_id() const { return record_at(at(block_->entries_offset)).id; }

bool StreamChunk::visit(StreamId from, Visitor visitor) const {
  if (last_added_id() < from) return true;
  for (const char* next = at(block_->entries_offset); next < at(used_bytes());) {
    const Record record = record_at(next);
    if (record.id >= from && !visitor(entry_of(record))) return false;
    next = record.end;
  }
  return true;
}

bool StreamChunk::visit_backwards(StreamId from, Visitor visitor) const {
  std::array<const char*, 128> usual_room;
  std::pmr::monotonic_buffer_resource memory(usual_room.data(), sizeof(usual_room));
  std::pmr::vector<const char*> starts(&memory);
  starts.reserve(entry_count());
  for (const char* next = at(block_->entries_offset); next < at(used_bytes());) {
    const Record record = record_at(next);
    if (record.id > from) break;
    starts.push_back(std::exchange(next, record.end));
  }
  return std::all_of(starts.rbegin(), starts.rend(),
                     [&](const char* start) { return visitor(entry_of(record_at(start))); });
}

bool StreamChunk::is_full(Fields fields, const ChunkLimits& limits) const {
  if (limits.max_entries != 0 && block_->added_count >= limits.max_entries) return true;
  const std::size_t counts_bytes =
      listpack_size_of(block_->entry_count) + listpack_size_of(block_->added_count - block_->entry_count);
  const std::size_t max_bytes = limits.max_bytes == 0 ? kMostBytes : std::min(limits.max_bytes, kMostBytes);
  return block_->listpack_bytes + counts_bytes + text_bytes_of(fields) >= max_bytes;
}

bool StreamChunk::shares_fields(Fields fields) const {
  if (fields.size() / 2 != block_->field_count) return false;
  const char* shared = at(sizeof(Block));
  for (std::size_t i = 0; i < fields.size(); i += 2) {
    const PackedItem field(fields[i]);
    if (!field.equals_item_at(shared)) return false;
    shared += field.size();
  }
  return true;
}

bool StreamChunk::append(Heap& heap, StreamId id, Fields fields, const ChunkLimits& limits) {
  if (is_full(fields, limits)) {
    resize(heap, used_bytes());
    return false;
  }
  write(heap, id, fields);
  return true;
}

void StreamChunk::write(Heap& heap, StreamId id, Fields fields) {
  const bool has_own_fields = !shares_fields(fields);
  const std::size_t field_count = fields.size() / 2;
  const std::size_t stride = has_own_fields ? 1 : 2;
  const std::uint64_t ms_step = id.ms - base_id_.ms;
  const std::uint64_t sequence_step = id.sequence - base_id_.sequence;

  std::size_t payload_bytes = has_own_fields ? varint_size(field_count) : 0;
  std::size_t listpack_bytes = listpack_size_of(0) + listpack_size_of(ms_step) + listpack_size_of(sequence_step);
  listpack_bytes += has_own_fields ? listpack_size_of(field_count) + listpack_size_of(2 * field_count + 4)
                                   : listpack_size_of(field_count + 3);
  for (std::size_t i = stride - 1; i < fields.size(); i += stride) {
    payload_bytes += PackedItem(fields[i]).size();
    listpack_bytes += listpack_size_of(fields[i]);
  }

  std::array<char, 3 * varint_size(StreamId::kLargestPart)> head;
  char* head_end = write_varint(head.data(), ms_step);
  head_end = write_varint(head_end, ms_step == 0 ? sequence_step : id.sequence);
  head_end = write_varint(head_end, 2 * payload_bytes + (has_own_fields ? 1 : 0));

  const std::size_t needed = used_bytes() + (head_end - head.data()) + payload_bytes;
  if (needed > block_->allocated_bytes || block_->references > 1) {
    resize(heap, std::max(needed, used_bytes() + used_bytes() / 2));
  }
  char* to = std::copy(head.data(), head_end, at(used_bytes()));
  if (has_own_fields) to = write_varint(to, field_count);
  for (std::size_t i = stride - 1; i < fields.size(); i += stride) {
    to = PackedItem(fields[i]).write(to);
  }
  block_->used_bytes = narrow(needed);
  block_->listpack_bytes += narrow(listpack_bytes);
  block_->last_added_id = id;
  ++block_->entry_count;
  ++block_->added_count;
}

bool StreamChunk::erase_if(Heap& heap, FunctionRef<Verdict(StreamId)> judge) {
  if (block_->references > 1) resize(heap, used_bytes());
  const char* const end = at(used_bytes());
  char* to = at(block_->entries_offset);
  const char* next = to;
  while (next < end) {
    const Record record = record_at(next);
    const Verdict verdict = judge(record.id);
    if (verdict == Verdict::kStop) break;
    if (verdict == Verdict::kErase) {
      --block_->entry_count;
    } else {
      to = to == next ? to + (record.end - next) : copy_bytes(to, {next, record.end});
    }
    next = record.end;
  }
  const bool finished = next == end;
  if (to == next) return finished;
  block_->used_bytes = narrow(copy_bytes(to, {next, end}) - at(0));
  if (entry_count() > 0 && used_bytes() < block_->allocated_bytes / 2) resize(heap, used_bytes());
  return finished;
}

void StreamChunk::resize(Heap& heap, std::size_t bytes) {
  bytes = allocation_for(bytes);
  if (block_->references > 1 || !heap.resize_in_place(block_, block_->allocated_bytes, bytes)) {
    auto* const moved = static_cast<Block*>(heap.allocate(bytes));
    std::memcpy(moved, block_, used_bytes());
    moved->references = 1;
    Budget budget = Budget::unlimited();
    release_some(heap, budget);
    block_ = moved;
  }
  block_->allocated_bytes = narrow(bytes);
}

bool StreamChunk::release_some(Heap& heap, Budget& /*budget*/) {
  if (--block_->references == 0) heap.free(block_, block_->allocated_bytes);
  return true;
}

void StreamChunk::compact(Heap& heap, Budget& budget) {
  const bool moves = heap.should_move(block_) && block_->references == 1;
  if (moves) block_ = heap.compact(block_, block_->allocated_bytes);
  budget.spend_bytes(moves ? block_->allocated_bytes : 0);
}

}  // namespace flywheel
