#include "flywheel/store/entry.h"

#include <algorithm>
#include <new>

#include "flywheel/base/check.h"

namespace flywheel {

std::size_t Entry::size_for(std::size_t name_size, std::size_t value_size, std::int64_t deadline_ms) {
  FW_CHECK(name_size <= kLongestField && value_size <= kLongestField && deadline_ms >= 0);
  const std::size_t timer = deadline_ms == kNoDeadline ? 0 : kTimerBytes + (deadline_ms >= kFar ? 8 : 0);
  const std::size_t sizes = (name_size >= kLongName ? 4 : 0) + (value_size >= kLongValue ? 4 : 0);
  return kHeaderBytes + timer + sizes + name_size + value_size;
}

void Entry::shape(std::size_t name_size, std::size_t value_size, std::int64_t deadline_ms) {
  has_timer_ = deadline_ms != kNoDeadline ? 1 : 0;
  name_size_ = std::min<std::size_t>(name_size, kLongName) & kLongName;
  value_size_ = std::min<std::size_t>(value_size, kLongValue) & kLongValue;
  if (name_size >= kLongName) store(bytes() + sizes_offset(), static_cast<std::uint32_t>(name_size));
  if (value_size >= kLongValue) store(bytes() + value_size_offset(), static_cast<std::uint32_t>(value_size));
  if (deadline_ms == kNoDeadline) return;
  const std::int64_t near = std::min(deadline_ms, kFar);
  std::memcpy(bytes() + kHeaderBytes, &near, kNoteOffset - kHeaderBytes);
  if (near == kFar) store(bytes() + value_offset() + value_size, deadline_ms);
}

Entry* Entry::create(Heap& heap, std::string_view name, Kind kind, std::string_view value, std::int64_t deadline_ms) {
  auto* const entry = new (heap.allocate(size_for(name.size(), value.size(), deadline_ms))) Entry;
  entry->shape(name.size(), value.size(), deadline_ms);
  entry->set_kind(kind);
  if (entry->has_deadline()) entry->set_note(0);
  copy_bytes(copy_bytes(entry->bytes() + entry->name_offset(), name), value);
  return entry;
}

Entry* Entry::successor(Heap& heap, std::size_t value_size, std::int64_t deadline_ms) const {
  auto* const entry = new (heap.allocate(size_for(name_size(), value_size, deadline_ms))) Entry;
  entry->shape(name_size(), value_size, deadline_ms);
  entry->kind_ = kind_;
  entry->epoch_ = epoch_;
  entry->access_ = access_;
  if (entry->has_deadline()) entry->set_note(has_deadline() ? note() : 0);
  copy_bytes(entry->bytes() + entry->name_offset(), name());
  return entry;
}

Entry* Entry::rewrite(Heap& heap, Entry* entry, Kind kind, std::string_view value, std::int64_t deadline_ms) {
  const std::size_t name_size = entry->name_size();
  const bool name_stays = entry->has_deadline() == (deadline_ms != kNoDeadline) &&
                          (entry->value_size_ == kLongValue) == (value.size() >= kLongValue);
  if (name_stays && heap.resize_in_place(entry, entry->size(), size_for(name_size, value.size(), deadline_ms))) {
    if (value.data() != entry->mutable_value()) copy_bytes(entry->mutable_value(), value);
    entry->shape(name_size, value.size(), deadline_ms);
    entry->set_kind(kind);
    return entry;
  }
  Entry* const fresh = entry->successor(heap, value.size(), deadline_ms);
  copy_bytes(fresh->mutable_value(), value);
  fresh->set_kind(kind);
  destroy(heap, entry);
  return fresh;
}

Entry* Entry::splice(Heap& heap, Entry* entry, std::size_t offset, std::size_t removed, std::size_t inserted) {
  const std::string_view value = entry->value();
  FW_CHECK(offset + removed <= value.size());
  const std::string_view tail = value.substr(offset + removed);
  const std::size_t value_size = value.size() - removed + inserted;
  const std::size_t name_size = entry->name_size();
  const std::int64_t deadline_ms = entry->deadline_ms();
  const bool name_stays = (entry->value_size_ == kLongValue) == (value_size >= kLongValue);
  if (name_stays && heap.resize_in_place(entry, entry->size(), size_for(name_size, value_size, deadline_ms))) {
    if (removed != inserted) copy_bytes(entry->mutable_value() + offset + inserted, tail);
    entry->shape(name_size, value_size, deadline_ms);
    return entry;
  }
  Entry* const fresh = entry->successor(heap, value_size, deadline_ms);
  copy_bytes(copy_bytes(fresh->mutable_value(), value.substr(0, offset)) + inserted, tail);
  destroy(heap, entry);
  return fresh;
}

Entry* Entry::duplicate(Heap& heap, const Entry& entry, Heap::Pool pool) {
  return static_cast<Entry*>(std::memcpy(heap.allocate(entry.size(), pool), entry.bytes(), entry.size()));
}

}  // namespace flywheel
