#include "string_values.h"

#include <algorithm>

#include "flywheel/engine/session.h"

namespace flywheel {

const Entry* put_keeping_deadline(const Db& db, const Key& key, const Entry* old, std::string_view text) {
  const Entry* const entry =
      db.keyspace().put_string(key, old, text, old != nullptr ? old->deadline_ms() : kNoDeadline);
  if (old == nullptr) db.created(key, *entry);
  return entry;
}

std::span<char> edit_string(const Db& db, const Key& key, const Entry* entry, std::size_t size) {
  if (entry == nullptr) entry = put_keeping_deadline(db, key, nullptr, "");
  return db.keyspace().edit_string(key, entry, size);
}

Status check_string_size(const Call& call, std::uint64_t offset, std::uint64_t added) {
  const auto setting = static_cast<std::uint64_t>(call.settings().proto_max_bulk_len);
  const std::uint64_t limit =
      call.session().has(kReplaying) ? Entry::kLongestField : std::min(setting, Entry::kLongestField);
  return offset + added > limit ? Status(errors::kStringTooLong) : Status::ok();
}

}  // namespace flywheel
