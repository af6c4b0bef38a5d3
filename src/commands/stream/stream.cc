#include "stream.h"

#include "../families.h"
#include "flywheel/store/packed_item.h"

namespace flywheel {

void add_stream_commands(CommandTable& table) {
  streams::add_appending_commands(table);
  streams::add_deleting_commands(table);
  streams::add_reading_commands(table);
  streams::add_group_commands(table);
  streams::add_claiming_commands(table);
  streams::add_info_commands(table);
}

namespace streams {

const Entry* create_stream(const Call& call, const Key& key) {
  const Db& db = call.db();
  const Entry* const entry = db.keyspace().put_object(key, nullptr, make_collection<Stream>(db.store()), kNoDeadline);
  db.created(key, *entry);
  return entry;
}

const ConsumerGroup* find_group(const Entry* entry, std::string_view name) {
  return entry != nullptr ? stream_of(*entry).groups().find(name) : nullptr;
}

Status no_key_or_group(std::string_view key, std::string_view group, std::string_view context) {
  return errors::joined({"NOGROUP No such key '", errors::as_c_string(key), "' or consumer group '",
                         errors::as_c_string(group), "'", context});
}

Status no_such_group(std::string_view key, std::string_view group) {
  return errors::joined({"NOGROUP No such consumer group '", errors::as_c_string(group), "' for key name '",
                         errors::as_c_string(key), "'"});
}

std::string_view keyword_of(ReferencePolicy policy) {
  constexpr std::array<std::string_view, 3> kKeywords = {"KEEPREF", "DELREF", "ACKED"};
  return kKeywords[static_cast<std::size_t>(policy)];
}

bool take_policy(OptionReader& options, std::optional<ReferencePolicy>& policy) {
  using enum ReferencePolicy;
  if (policy) return false;
  for (const ReferencePolicy candidate : {kKeep, kDelete, kAcknowledged}) {
    if (!options.take(keyword_of(candidate))) continue;
    policy = candidate;
    return true;
  }
  return false;
}

void reply_entry(Reply& reply, const StreamEntry& entry) {
  reply.array(2);
  reply.bulk(IdText(entry.id()));
  reply.array(2 * entry.field_count());
  entry.visit_items([&](const char* item) { reply.bulk(UnpackedItem(item).view()); });
}

void reply_entries(Reply& reply, const Stream& stream, IdRange range, std::size_t most, Order order) {
  const Reply::Deferred head = reply.defer();
  std::size_t count = 0;
  const auto write = [&](const StreamEntry& entry) {
    reply_entry(reply, entry);
    return ++count < most && !reply.overflowed();
  };
  if (order == Order::kOldestFirst) {
    stream.visit(range.first, range.last, write);
  } else {
    stream.visit_backwards(range.first, range.last, write);
  }
  reply.finish_array(head, count);
}

}  // namespace streams
}  // namespace flywheel
