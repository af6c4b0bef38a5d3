// The commands that set and delete fields.
#include <cmath>
#include <string>

#include "../families.h"
#include "field_options.h"
#include "hash_commands.h"

namespace flywheel {
namespace {

constexpr auto kWriting = OpenHash::For::kWriting;
constexpr FieldArguments kOneField = {.first = 2, .count = 1};

// Returns how many of the fields are new.
Result<std::size_t> set_pairs(Call& call) {
  if (call.size() % 2 != 0) return errors::wrong_arity(call.name());
  const FieldArguments pairs = {.first = 2, .count = call.size() / 2 - 1, .step = 2};
  OpenHash hash(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kHash)), kWriting, pairs);
  hash.expect_fields(pairs.count, hash.limits());
  FieldList set(call.db());
  std::size_t added = 0;
  hash.for_each_named([&](const Hash::Field& field, std::size_t index) {
    added += field ? 0 : 1;
    hash.put(field, call.arg(index + 1), kNoDeadline, hash.limits());
    set.add(field.name());
  });
  hash.changed(kHsetEvent, set);
  return added;
}

// HSET key field value [field value ...]
Status hset(Call& call) {
  call.reply().integer(FW_TRY(set_pairs(call)));
  return Status::ok();
}

// HMSET key field value [field value ...]
Status hmset(Call& call) {
  FW_TRY(set_pairs(call));
  call.reply().ok();
  return Status::ok();
}

// Keeps the field's deadline: rate limiters rely on that.
FieldList set_one(Call& call, OpenHash& hash, const Hash::Field& field, std::string_view value, Event event) {
  hash.put(field, value, field.deadline_ms(), hash.limits());
  FieldList set(call.db());
  set.add(field.name());
  hash.changed(event, set);
  return set;
}

// HSETNX key field value
Status hsetnx(Call& call) {
  OpenHash hash(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kHash)), kWriting, kOneField);
  const Hash::Field field = hash.field_at(2);
  if (!field) set_one(call, hash, field, call.arg(3), kHsetEvent);
  call.reply().integer(field ? 0 : 1);
  return Status::ok();
}

// HINCRBY key field increment
Status hincrby(Call& call) {
  const std::int64_t step = FW_TRY(to_integer(call.arg(3)));
  OpenHash hash(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kHash)), kWriting, kOneField);
  const Hash::Field field = hash.field_at(2);
  std::int64_t sum = field ? FW_TRY(to_integer(field.value(), {"ERR hash value is not an integer"})) : 0;
  if (__builtin_add_overflow(sum, step, &sum)) return errors::kOverflow;
  set_one(call, hash, field, NumberText(sum), {kHashEvents, "hincrby"});
  call.reply().integer(sum);
  return Status::ok();
}

// HINCRBYFLOAT key field increment
Status hincrbyfloat(Call& call) {
  const std::optional<long double> step = parse_long_double(call.arg(3));
  if (!step) return errors::kNotAFloat;
  if (!std::isfinite(*step)) return Error{"ERR value is NaN or Infinity"};
  OpenHash hash(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kHash)), kWriting, kOneField);
  const Hash::Field field = hash.field_at(2);
  const std::optional<long double> old = field ? parse_long_double(field.value()) : 0;
  if (!old) return Error{"ERR hash value is not a float"};
  if (!std::isfinite(*old + *step)) return errors::kNanOrInfinity;

  const std::string sum = format_long_double(*old + *step);
  const FieldList set = set_one(call, hash, field, sum, {kHashEvents, "hincrbyfloat"});
  // Another machine might round differently.
  call.replicate({"HSET", call.arg(1), call.arg(2), sum});
  if (field.deadline_ms() != kNoDeadline) hash.replicate_deadline(set, field.deadline_ms());
  call.reply().bulk(sum);
  return Status::ok();
}

// HDEL key field [field ...]
Status hdel(Call& call) {
  OpenHash hash(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kHash)), kWriting,
                {.first = 2, .count = call.size() - 2});
  call.reply().integer(hash.erase_named([](const Hash::Field&) {}).size());
  return Status::ok();
}

// HGETDEL key FIELDS numfields field [field ...]
Status hgetdel(Call& call) {
  const Entry* const entry = FW_TRY(call.db().find_for_write(call.key(1), Type::kHash));
  const FieldArguments fields = FW_TRY(read_field_list(call));
  OpenHash hash(call, entry, kWriting, fields);
  call.reply().array(fields.count);
  call.replicate({});
  hash.replicate_erased(hash.erase_named([&](const Hash::Field& field) { reply_value(call.reply(), field); }));
  return Status::ok();
}

constexpr CommandSpec kRows[] = {
    {.name = "hset",
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = 2,
     .syntax = "key field value [field value ...]",
     .summary = "Sets fields, clearing their TTLs, and counts the new ones.",
     .run = hset},
    {.name = "hmset",
     .arity = -4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = 2,
     .syntax = "key field value [field value ...]",
     .summary = "The older form of HSET, which replies OK.",
     .run = hmset},
    {.name = "hsetnx",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kInsert)},
     .member = 2,
     .syntax = "key field value",
     .summary = "Sets a field unless it exists.",
     .run = hsetnx},
    {.name = "hincrby",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .member = 2,
     .syntax = "key field increment",
     .summary = "Adds an integer to a field, which starts at 0 and keeps its TTL.",
     .run = hincrby},
    {.name = "hincrbyfloat",
     .arity = 4,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .member = 2,
     .syntax = "key field increment",
     .summary = "Adds a decimal number to a field, which starts at 0 and keeps its TTL.",
     .run = hincrbyfloat},
    {.name = "hdel",
     .arity = -3,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)},
     .member = 2,
     .syntax = "key field [field ...]",
     .summary = "Removes fields, and the key with the last of them.",
     .run = hdel},
    {.name = "hgetdel",
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kDelete)},
     .member = 4,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Removes fields and gives the values that they had.",
     .run = hgetdel},
};

}  // namespace

void add_hash_commands(CommandTable& table) {
  table.add("hash", kRows);
  add_hash_reading_commands(table);
  add_hash_deadline_commands(table);
}

}  // namespace flywheel
