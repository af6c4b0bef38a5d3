// Trimming, and what it must know about the groups.

#include <algorithm>
#include <vector>

#include "flywheel/store/stream/stream.h"
#include "remains.h"

namespace flywheel {
namespace {

using Groups = SharedTree<ConsumerGroup, std::string_view>;

// Every group has been given the entries up to this id.
StreamId read_by_all(const Groups& groups) {
  StreamId id = StreamId::max();
  groups.visit({}, [&](const ConsumerGroup& group) {
    id = std::min(id, group.position().last_delivered_id);
    return true;
  });
  return id;
}

// Every group has finished with the entries from `first` up to, but not including, this id.
StreamId first_reference(const Groups& groups, StreamId first) {
  StreamId id = read_by_all(groups).next().value_or(StreamId::max());
  groups.visit({}, [&](const ConsumerGroup& group) {
    group.pending().visit(first, [&](const PendingEntry& entry) {
      id = std::min(id, entry.id);
      return false;
    });
    return true;
  });
  return id;
}

// Collected first, because editing a group may copy the nodes that a visit is reading.
std::vector<std::string_view> names_of(const Groups& groups, FunctionRef<bool(const ConsumerGroup&)> wanted) {
  std::vector<std::string_view> names;
  groups.visit({}, [&](const ConsumerGroup& group) {
    if (wanted(group)) names.push_back(group.key());
    return true;
  });
  return names;
}

}  // namespace

bool Stream::is_referenced(StreamId id) const {
  bool referenced = false;
  groups().visit({}, [&](const ConsumerGroup& group) {
    referenced = group.position().last_delivered_id < id || group.pending().find(id) != nullptr;
    return !referenced;
  });
  return referenced;
}

void Stream::drop_references(StreamId id, FunctionRef<void(std::string_view)> dropped) {
  const auto has_it = [&](const ConsumerGroup& group) { return group.pending().find(id) != nullptr; };
  for (const std::string_view name : names_of(groups(), has_it)) {
    edit_group(name).acknowledge(id);
    dropped(name);
  }
}

// Ids whose entries were deleted earlier stay pending.
void Stream::drop_references_up_to(StreamId last) {
  const StreamId first = summary().first_id;
  std::vector<StreamId> ids;
  for (const std::string_view name : names_of(groups(), [](const auto& group) { return !group.pending().empty(); })) {
    ids.clear();
    groups().find(name)->pending().visit(first, [&](const PendingEntry& entry) {
      if (entry.id <= last && find(entry.id)) ids.push_back(entry.id);
      return entry.id < last;
    });
    for (const StreamId id : ids) {
      edit_group(name).acknowledge(id);
    }
  }
}

std::size_t Stream::entries_in_chunks_below(StreamId end) const {
  const StreamChunk* const chunk = contents_.chunks.floor(end);
  if (chunk == nullptr) return 0;
  const std::size_t before = contents_.chunks.totals_before(chunk->key()).weight;
  return chunk->last_added_id() < end ? before + chunk->entry_count() : before;
}

std::size_t Stream::trim(const TrimRule& rule) {
  const std::size_t old_length = length();
  const auto has_surplus = [&] {
    return length() > rule.max_length || (length() > 0 && contents_.chunks.front().first_id() < rule.min_id);
  };
  if (has_surplus()) trim_chunks(rule);
  const bool whole_chunks_only = rule.approximate && rule.policy == ReferencePolicy::kKeep;
  if (!whole_chunks_only && has_surplus()) trim_entries(rule, rule.limit - (old_length - length()));
  return old_length - length();
}

void Stream::trim_chunks(const TrimRule& rule) {
  auto& chunks = contents_.chunks;
  std::size_t most = std::max(length() - std::min(length(), rule.max_length), entries_in_chunks_below(rule.min_id));
  most = std::min(most, rule.limit);
  if (rule.policy == ReferencePolicy::kAcknowledged) {
    most = std::min(most, entries_in_chunks_below(first_reference(groups(), summary().first_id)));
  }
  const TreeTotals cut = chunks.leading_totals(most);
  if (cut.count == 0) return;
  if (rule.policy == ReferencePolicy::kDelete) {
    drop_references_up_to(cut.count == chunks.size() ? StreamId::max() : *chunks.at(cut.count).key().previous());
  }
  if (cut.count > kLightWeight) {
    // With a second owner, dropping only cuts. That owner then frees what it alone holds.
    chunks.retain();
    Remains<SharedTree<StreamChunk, StreamId>>::discard(store(), chunks);
  }
  chunks.drop_front(heap(), cut.count);
}

void Stream::trim_entries(const TrimRule& rule, std::size_t allowed) {
  using enum StreamChunk::Verdict;
  const bool spares_referenced = rule.policy == ReferencePolicy::kAcknowledged;
  const StreamId last = spares_referenced ? read_by_all(groups()) : StreamId::max();
  std::size_t remaining = length();
  const auto judge = [&](StreamId id) {
    if (id > last || (remaining <= rule.max_length && id >= rule.min_id)) return kStop;
    if (spares_referenced && is_referenced(id)) return kKeep;
    if (rule.policy == ReferencePolicy::kDelete) drop_references(id, [](std::string_view /*group*/) {});
    --remaining;
    --allowed;
    return kErase;
  };

  for (std::optional<StreamId> from = StreamId{}; from;) {
    std::optional<StreamId> key;
    bool is_last = false;
    contents_.chunks.visit(*from, [&](const StreamChunk& chunk) {
      if (chunk.entry_count() <= allowed) key = chunk.key();
      is_last = !rule.is_thorough && remaining - chunk.entry_count() < rule.max_length &&
                chunk.last_added_id() >= rule.min_id;
      return false;
    });
    from = key && erase_in_chunk(*key, judge) && !is_last ? key->next() : std::nullopt;
  }
}

}  // namespace flywheel
