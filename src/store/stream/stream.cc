#include "flywheel/store/stream/stream.h"

#include <algorithm>

#include "remains.h"
#include "shared_tree_impl.h"
#include "stream_saver.h"

namespace flywheel {

template class SharedTree<StreamChunk, StreamId>;
template class SharedTree<ConsumerGroup, std::string_view>;

StreamSummary StreamContents::summary() const {
  return {.length = chunks.totals().weight,
          .chunk_count = chunks.size(),
          .group_count = groups.size(),
          .first_id = chunks.empty() ? StreamId{} : chunks.front().first_id(),
          .last_id = last_id,
          .max_deleted_id = max_deleted_id,
          .entries_added = entries_added};
}

void StreamContents::retain() const {
  chunks.retain();
  groups.retain();
}

bool StreamContents::release_some(Heap& heap, Budget& budget) {
  return chunks.release_some(heap, budget) && groups.release_some(heap, budget);
}

Stream::Stream(Store& store) : Collection(store) {}

Stream::~Stream() = default;

void Stream::set_counters(StreamId last_id, std::uint64_t entries_added, StreamId max_deleted_id) {
  contents_.last_id = last_id;
  contents_.entries_added = entries_added;
  contents_.max_deleted_id = max_deleted_id;
}

void Stream::visit(StreamId first, StreamId last, Visitor visitor) const {
  const StreamChunk* const start = contents_.chunks.floor(first);
  contents_.chunks.visit(start != nullptr ? start->key() : first, [&](const StreamChunk& chunk) {
    return chunk.visit(first, [&](const StreamEntry& entry) { return entry.id() <= last && visitor(entry); });
  });
}

void Stream::visit_backwards(StreamId first, StreamId last, Visitor visitor) const {
  contents_.chunks.visit_backwards(last, [&](const StreamChunk& chunk) {
    return chunk.visit_backwards(last, [&](const StreamEntry& entry) { return entry.id() >= first && visitor(entry); });
  });
}

std::optional<StreamEntry> Stream::first_entry(StreamId from) const {
  std::optional<StreamEntry> found;
  visit(from, StreamId::max(), [&](const StreamEntry& entry) {
    found = entry;
    return false;
  });
  return found;
}

std::optional<StreamEntry> Stream::last_entry() const {
  std::optional<StreamEntry> found;
  visit_backwards({}, StreamId::max(), [&](const StreamEntry& entry) {
    found = entry;
    return false;
  });
  return found;
}

std::optional<StreamEntry> Stream::find(StreamId id) const {
  const std::optional<StreamEntry> entry = first_entry(id);
  return entry && entry->id() == id ? entry : std::nullopt;
}

void Stream::append(StreamId id, StreamChunk::Fields fields, const ChunkLimits& limits) {
  FW_CHECK(id > contents_.last_id && !fields.empty() && fields.size() % 2 == 0);
  contents_.last_id = id;
  ++contents_.entries_added;
  bool appended = false;
  std::size_t last_chunk_bytes = 0;
  if (!contents_.chunks.empty()) {
    contents_.chunks.edit(heap(), contents_.chunks.back().key(), [&](StreamChunk& chunk) {
      appended = chunk.append(heap(), id, fields, limits);
      last_chunk_bytes = chunk.used_bytes();
    });
  }
  if (appended) return;
  // The chunks of one stream tend to end up alike, so most are allocated once.
  constexpr std::size_t kLargestGuess = 4 * kKiB;
  contents_.chunks.insert(heap(), StreamChunk(heap(), id, fields, std::min(last_chunk_bytes, kLargestGuess)));
}

bool Stream::erase_in_chunk(StreamId chunk_key, FunctionRef<StreamChunk::Verdict(StreamId)> judge) {
  bool finished = false;
  bool emptied = false;
  contents_.chunks.edit(heap(), chunk_key, [&](StreamChunk& chunk) {
    finished = chunk.erase_if(heap(), judge);
    emptied = chunk.entry_count() == 0;
  });
  Budget budget = Budget::unlimited();
  if (emptied) contents_.chunks.erase(heap(), chunk_key).release_some(heap(), budget);
  return finished;
}

bool Stream::erase(StreamId id) {
  using enum StreamChunk::Verdict;
  const StreamChunk* const chunk = contents_.chunks.floor(id);
  if (chunk == nullptr) return false;
  const std::size_t old_length = length();
  erase_in_chunk(chunk->key(), [&](StreamId other) { return other < id ? kKeep : other == id ? kErase : kStop; });
  if (length() == old_length) return false;
  contents_.max_deleted_id = std::max(contents_.max_deleted_id, id);
  return true;
}

ConsumerGroup& Stream::add_group(std::string_view name, ConsumerGroup::Position position) {
  contents_.groups.insert(heap(), ConsumerGroup(store(), name, position));
  return edit_group(name);
}

ConsumerGroup& Stream::edit_group(std::string_view name) { return contents_.groups.claim(heap(), name); }

void Stream::erase_group(std::string_view name) {
  ConsumerGroup group = contents_.groups.erase(heap(), name);
  Budget budget(kLightWeight);
  if (!group.release_some(heap(), budget)) Remains<ConsumerGroup>::discard(store(), group);
}

std::size_t Stream::estimate_over_groups(std::size_t (ConsumerGroup::*measure)() const) const {
  std::size_t sum = 0;
  std::size_t sampled = 0;
  groups().visit({}, [&](const ConsumerGroup& group) {
    sum += (group.*measure)();
    return ++sampled < kLightWeight;
  });
  return sampled == 0 ? 0 : sum * groups().size() / sampled;
}

std::size_t Stream::weight() const {
  return 1 + length() + contents_.chunks.totals().bytes / 256 + estimate_over_groups(&ConsumerGroup::weight);
}

std::size_t Stream::memory_bytes() const {
  return Heap::charged_size(sizeof(Stream)) + contents_.chunks.memory_bytes() + groups().memory_bytes() +
         estimate_over_groups(&ConsumerGroup::memory_bytes);
}

CollectionRef Stream::clone() const {
  CollectionRef copy = make_collection<Stream>(store());
  contents_.retain();
  copy.as<Stream>().contents_ = contents_;
  return copy;
}

void Stream::write_to(ValueSink& sink) const {
  Budget budget = Budget::unlimited();
  StreamSaver(heap(), contents_).save_some(sink, budget);
}

void Stream::freeze() {
  FW_CHECK(frozen_ == nullptr);
  frozen_ = std::make_unique<StreamSaver>(heap(), contents_);
}

bool Stream::save_some(ValueSink& sink, Budget& budget) {
  if (!frozen_->save_some(sink, budget)) return false;
  frozen_.reset();
  return true;
}

// The cursor's high bits are 0 for the chunks, or else 1 more than a group's rank. The rest is a place in that part.
bool Stream::compact_some(std::uint64_t& cursor, Budget& budget) {
  constexpr std::uint64_t kPart = std::uint64_t{1} << ConsumerGroup::kCursorBits;
  constexpr std::uint64_t kLastPart = std::numeric_limits<std::uint64_t>::max() / kPart;
  if (cursor < kPart) {
    const bool done = contents_.chunks.compact_some(heap(), cursor, budget, [&](StreamChunk& chunk) {
      chunk.compact(heap(), budget);
      return true;
    });
    if (!done) return false;
    cursor = kPart;
  }
  std::uint64_t rank = cursor / kPart - 1;
  std::uint64_t place = cursor % kPart;
  const bool done = contents_.groups.compact_some(heap(), rank, budget, [&](ConsumerGroup& group) {
    if (!group.compact_some(place, budget)) return false;
    place = 0;
    return true;
  });
  cursor = (rank + 1) * kPart + place;
  return done || rank >= kLastPart;
}

bool Stream::release_some(Budget& budget) { return contents_.release_some(heap(), budget); }

void Stream::check_invariants() const {
  contents_.chunks.check_invariants();
  groups().check_invariants();
  StreamId previous;
  contents_.chunks.visit({}, [&](const StreamChunk& chunk) {
    FW_CHECK(previous < chunk.key());
    std::size_t count = 0;
    chunk.visit({}, [&](const StreamEntry& entry) {
      FW_CHECK(previous < entry.id() && chunk.key() <= entry.id() && entry.id() <= chunk.last_added_id());
      previous = entry.id();
      ++count;
      return true;
    });
    FW_CHECK(count > 0 && count == chunk.entry_count());
    return true;
  });
  FW_CHECK(previous <= last_id());
  groups().visit({}, [](const ConsumerGroup& group) {
    group.check_invariants();
    return true;
  });
}

}  // namespace flywheel
