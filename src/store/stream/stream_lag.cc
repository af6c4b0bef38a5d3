// A group's count of entries read, and its lag. Both come from counters alone, so a deletion in the part that a group
// has yet to read makes them unknown, until the group reaches an entry whose place in the stream's history is certain.

#include "flywheel/store/stream/stream.h"

namespace flywheel {
namespace {

constexpr std::int64_t kUnknown = ConsumerGroup::kUnknownCount;

bool has_gap_from(const StreamSummary& stream, StreamId id) {
  return stream.length > 0 && stream.max_deleted_id != StreamId{} && id <= stream.max_deleted_id;
}

// How many entries had ever been added, up to and including `id`.
std::int64_t entries_up_to(const StreamSummary& stream, StreamId id) {
  const auto added = static_cast<std::int64_t>(stream.entries_added);
  if (id != StreamId{} && id < stream.max_deleted_id) return kUnknown;
  if (id == stream.last_id) return added;
  if (id > stream.first_id || stream.max_deleted_id >= stream.first_id) return kUnknown;
  return static_cast<std::int64_t>(stream.entries_added - stream.length + (id == stream.first_id ? 1 : 0));
}

}  // namespace

ConsumerGroup::Position Stream::advanced(const ConsumerGroup::Position& position, StreamId id) const {
  const StreamSummary stream = summary();
  const bool can_count = position.entries_read != kUnknown && position.last_delivered_id >= stream.first_id &&
                         !has_gap_from(stream, position.last_delivered_id);
  const auto one_more = static_cast<std::int64_t>(static_cast<std::uint64_t>(position.entries_read) + 1);
  return {.last_delivered_id = id, .entries_read = can_count ? one_more : entries_up_to(stream, id)};
}

std::optional<std::int64_t> Stream::lag_of(const ConsumerGroup::Position& position) const {
  const StreamSummary stream = summary();
  if (stream.length == 0) return 0;
  if (position.last_delivered_id < stream.first_id && stream.max_deleted_id < stream.first_id) return stream.length;
  const bool can_count = position.entries_read != kUnknown && !has_gap_from(stream, position.last_delivered_id);
  const std::int64_t read = can_count ? position.entries_read : entries_up_to(stream, position.last_delivered_id);
  if (read == kUnknown) return std::nullopt;
  return stream.entries_added - read;
}

}  // namespace flywheel
