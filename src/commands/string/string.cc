// Reading strings, and editing parts of them.

#include <algorithm>

#include "../families.h"
#include "flywheel/commands/arguments.h"
#include "parts.h"
#include "string_values.h"

namespace flywheel {
namespace {

// GET key
Status get(Call& call) {
  reply_string(call.reply(), FW_TRY(call.db().find(call.key(1), Type::kString)));
  return Status::ok();
}

// MGET key [key ...]
Status get_many(Call& call) {
  call.reply().array(call.size() - 1);
  call.for_each_key(1, call.size(), 1, [&](const Key& key, std::size_t /*index*/) {
    const Entry* const entry = call.db().find(key);
    reply_string(call.reply(), entry != nullptr && is_string(*entry) ? entry : nullptr);
  });
  return Status::ok();
}

// GETDEL key
Status get_and_delete(Call& call) {
  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(call.db().find(key, Type::kString));
  reply_string(call.reply(), entry);
  if (entry == nullptr) {
    call.db().wrote_nothing(key);
    return Status::ok();
  }
  call.db().erase(key, *entry);
  call.replicate({"DEL", key.name});
  return Status::ok();
}

// STRLEN key
Status length(Call& call) {
  call.reply().integer(text_of(FW_TRY(call.db().find(call.key(1), Type::kString))).size());
  return Status::ok();
}

// GETRANGE key start end
Status get_range(Call& call) {
  const std::int64_t start = FW_TRY(to_integer(call.arg(2)));
  const std::int64_t end = FW_TRY(to_integer(call.arg(3)));
  const std::string_view text = text_of(FW_TRY(call.db().find(call.key(1), Type::kString)));
  // Unlike in LRANGE, an end before the beginning still selects the first byte.
  const std::int64_t first_byte = -static_cast<std::int64_t>(text.size());
  const bool is_backwards = start < 0 && end < 0 && start > end;
  const IndexRange range = is_backwards ? IndexRange() : select_range(start, std::max(end, first_byte), text.size());
  call.reply().bulk(text.substr(range.first, range.count));
  return Status::ok();
}

// SETRANGE key offset value
Status set_range(Call& call) {
  const std::int64_t offset = FW_TRY(to_integer(call.arg(2)));
  if (offset < 0) return Error{"ERR offset is out of range"};
  const Key key = call.key(1);
  const std::string_view patch = call.arg(3);
  const Entry* const entry = FW_TRY(call.db().find_for_write(key, Type::kString));
  if (patch.empty()) {
    call.reply().integer(text_of(entry).size());
    return Status::ok();
  }
  FW_TRY(check_string_size(call, offset, patch.size()));
  const std::span<char> text = edit_string(call.db(), key, entry, offset + patch.size());
  copy_bytes(text.data() + offset, patch);
  call.db().changed(key, {kStringEvents, "setrange"});
  call.reply().integer(text.size());
  return Status::ok();
}

// APPEND key value
Status append(Call& call) {
  const Key key = call.key(1);
  const std::string_view tail = call.arg(2);
  const Entry* const entry = FW_TRY(call.db().find_for_write(key, Type::kString));
  const std::size_t old_size = text_of(entry).size();
  if (entry == nullptr) {
    put_keeping_deadline(call.db(), key, nullptr, tail);
  } else {
    FW_TRY(check_string_size(call, old_size, tail.size()));
    copy_bytes(edit_string(call.db(), key, entry, old_size + tail.size()).data() + old_size, tail);
  }
  call.db().changed(key, {kStringEvents, "append"});
  call.reply().integer(old_size + tail.size());
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "get",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .syntax = "key",
     .summary = "Returns a key's string.",
     .run = get},
    {.name = "mget",
     .arity = -2,
     .flags = kReadOnly | kFast,
     .keys = {keys_from(1, kRO | kAccess)},
     .tips = "request_policy:multi_shard",
     .syntax = "key [key ...]",
     .summary = "Returns the strings of several keys, with null for each that holds none.",
     .run = get_many},
    {.name = "getdel",
     .arity = 2,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kDelete)},
     .syntax = "key",
     .summary = "Returns a key's string and deletes the key.",
     .run = get_and_delete},
    {.name = "strlen",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO)},
     .syntax = "key",
     .summary = "Counts the bytes of a string.",
     .run = length},
    {.name = "getrange",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)},
     .syntax = "key start end",
     .summary = "Returns a string's bytes between two offsets, both included.",
     .run = get_range},
    {.name = "substr",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)},
     .syntax = "key start end",
     .summary = "The old name of GETRANGE.",
     .run = get_range},
    {.name = "setrange",
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kUpdate)},
     .syntax = "key offset value",
     .summary = "Writes into a string at an offset, padding it with zero bytes.",
     .run = set_range},
    {.name = "append",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kInsert)},
     .syntax = "key value",
     .summary = "Adds bytes to the end of a string.",
     .run = append},
};

}  // namespace

void add_string_commands(CommandTable& table) {
  table.add("string", kCommands);
  add_string_setting_commands(table);
  add_string_comparison_commands(table);
  add_counter_commands(table);
  add_lcs_command(table);
}

}  // namespace flywheel
