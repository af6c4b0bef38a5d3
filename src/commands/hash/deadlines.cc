// The commands that read and change the deadlines of fields.
//
// Their effects are replicated as HSET, HDEL, HPEXPIREAT and HPERSIST alone, which every server with field TTLs knows.
#include <vector>

#include "field_options.h"
#include "hash_commands.h"

namespace flywheel {
namespace {

constexpr auto kWriting = OpenHash::For::kWriting;
constexpr Event kHexpireEvent = {kHashEvents, "hexpire"};
constexpr Event kHpersistEvent = {kHashEvents, "hpersist"};

// The replies for one field.
constexpr int kNoSuchField = -2;
constexpr int kHasNoDeadline = -1;
constexpr int kNotAllowed = 0;
constexpr int kChanged = 1;
constexpr int kDeleted = 2;

bool deletes(const Db& db, std::int64_t deadline_ms) {
  return deadline_ms != kNoDeadline && db.has_passed(deadline_ms);
}

// Gives `deadline_ms` to each named field that `select` takes, or erases the field if that time has passed.
// `select` sees absent fields too, and takes none of them.
void change_deadlines(Call& call, OpenHash& hash, std::int64_t deadline_ms,
                      FunctionRef<bool(const Hash::Field&)> select) {
  const bool erases = deletes(call.db(), deadline_ms);
  FieldList selected(call.db());
  hash.for_each_named([&](const Hash::Field& field, std::size_t /*index*/) {
    if (!select(field)) return;
    if (erases) {
      hash.erase(field);
    } else {
      hash.set_deadline(field, deadline_ms);
    }
    selected.add(field.name());
  });
  call.replicate({});
  if (erases) {
    hash.erased(kHdelEvent, selected);
    hash.replicate_erased(selected);
  } else {
    hash.changed(deadline_ms == kNoDeadline ? kHpersistEvent : kHexpireEvent, selected);
    hash.replicate_deadline(selected, deadline_ms);
  }
}

// HEXPIRE key time [NX | XX | GT | LT] FIELDS numfields field [field ...], and its kin
template <const TimeForm& kForm>
Status hexpire(Call& call) {
  const Entry* const entry = FW_TRY(call.db().find_for_write(call.key(1), Type::kHash));
  const ExpireOptions options = FW_TRY(read_expire_options(call, kForm));
  OpenHash hash(call, entry, kWriting, options.fields);
  hash.expect_deadlines();
  const int success = deletes(call.db(), options.deadline_ms) ? kDeleted : kChanged;
  call.reply().array(options.fields.count);
  change_deadlines(call, hash, options.deadline_ms, [&](const Hash::Field& field) {
    const int outcome = !field ? kNoSuchField : options.allows(field.deadline_ms()) ? success : kNotAllowed;
    call.reply().integer(outcome);
    return outcome == success;
  });
  return Status::ok();
}

// HPERSIST key FIELDS numfields field [field ...]
Status hpersist(Call& call) {
  const Entry* const entry = FW_TRY(call.db().find_for_write(call.key(1), Type::kHash));
  const FieldArguments fields = FW_TRY(read_field_list(call));
  OpenHash hash(call, entry, kWriting, fields);
  call.reply().array(fields.count);
  change_deadlines(call, hash, kNoDeadline, [&](const Hash::Field& field) {
    const int outcome = !field ? kNoSuchField : field.deadline_ms() == kNoDeadline ? kHasNoDeadline : kChanged;
    call.reply().integer(outcome);
    return outcome == kChanged;
  });
  return Status::ok();
}

// HTTL key FIELDS numfields field [field ...], and its kin
template <const TimeForm& kForm>
Status httl(Call& call) {
  const Entry* const entry = FW_TRY(call.db().find(call.key(1), Type::kHash));
  const FieldArguments fields = FW_TRY(read_field_list(call));
  const OpenHash hash(call, entry, OpenHash::For::kReading, fields);
  const std::int64_t base_ms = kForm.is_absolute ? 0 : call.db().now_ms();
  call.reply().array(fields.count);
  hash.for_each_named([&](const Hash::Field& field, std::size_t /*index*/) {
    if (field.deadline_ms() == kNoDeadline) {
      call.reply().integer(field ? kHasNoDeadline : kNoSuchField);
      return;
    }
    const std::int64_t time_ms = std::max<std::int64_t>(field.deadline_ms() - base_ms, 0);
    call.reply().integer(time_ms / kForm.unit_ms + (time_ms % kForm.unit_ms != 0 ? 1 : 0));
  });
  return Status::ok();
}

// HGETEX key [EX seconds | PX milliseconds | EXAT time | PXAT time | PERSIST] FIELDS numfields field [field ...]
Status hgetex(Call& call) {
  const Entry* const entry = FW_TRY(call.db().find_for_write(call.key(1), Type::kHash));
  const GetExOptions options = FW_TRY(read_get_ex_options(call));
  OpenHash hash(call, entry, kWriting, options.fields);
  if (options.deadline_ms) hash.expect_deadlines();
  call.reply().array(options.fields.count);
  change_deadlines(call, hash, options.deadline_ms.value_or(kNoDeadline), [&](const Hash::Field& field) {
    reply_value(call.reply(), field);
    return field && options.deadline_ms && (*options.deadline_ms != kNoDeadline || field.deadline_ms() != kNoDeadline);
  });
  return Status::ok();
}

// One HSET, and then the deadlines that it would clear.
void replicate_set(Call& call, const OpenHash& hash, const SetExOptions& options, const FieldList& set) {
  if (!call.db().replicating()) return;
  std::vector<std::string_view> command = {"HSET", call.arg(1)};
  command.insert(command.end(), &call.args()[options.fields.first], call.args().data() + options.fields.end());
  call.replicate(command);
  if (options.deadline_ms) {
    if (*options.deadline_ms != kNoDeadline) hash.replicate_deadline(set, *options.deadline_ms);
    return;
  }
  hash.for_each_named([&](const Hash::Field& field, std::size_t /*index*/) {
    if (field.deadline_ms() == kNoDeadline) return;
    FieldList one(call.db());
    one.add(field.name());
    hash.replicate_deadline(one, field.deadline_ms());
  });
}

// HSETEX key [FNX | FXX] [EX seconds | PX milliseconds | EXAT time | PXAT time | KEEPTTL] FIELDS numfields field value
// [field value ...]
Status hsetex(Call& call) {
  const SetExOptions options = FW_TRY(read_set_ex_options(call));
  OpenHash hash(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kHash)), kWriting, options.fields);
  call.replicate({});
  bool allowed = true;
  if (options.must_exist) {
    hash.for_each_named([&](const Hash::Field& field, std::size_t /*index*/) {
      allowed = allowed && static_cast<bool>(field) == *options.must_exist;
    });
  }
  call.reply().integer(allowed ? 1 : 0);
  if (!allowed) return Status::ok();

  const std::int64_t deadline_ms = options.deadline_ms.value_or(kNoDeadline);
  const bool doomed = deletes(call.db(), deadline_ms);
  hash.expect_fields(options.fields.count, hash.limits());
  FieldList set(call.db());
  hash.for_each_named([&](const Hash::Field& field, std::size_t index) {
    hash.put(field, call.arg(index + 1), options.deadline_ms.value_or(field.deadline_ms()), hash.limits());
    set.add(field.name());
    // As in Redis, doomed fields do not add up to outgrow the compact form. The last keeps the key until announced.
    if (doomed && index + options.fields.step < options.fields.end()) hash.erase(hash.field_at(index));
  });
  hash.changed(kHsetEvent, set);

  if (doomed) {
    hash.for_each_named([&](const Hash::Field& field, std::size_t /*index*/) {
      if (field) hash.erase(field);
    });
    hash.erased(kHdelEvent, set);  // As in Redis, a field that was named twice is announced twice.
    hash.replicate_erased(set);
    return Status::ok();
  }
  if (deadline_ms != kNoDeadline) hash.changed(kHexpireEvent, set);
  replicate_set(call, hash, options, set);
  return Status::ok();
}

constexpr CommandSpec kRows[] = {
    {.name = "hexpire",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = -1,
     .syntax = "key seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Has fields expire after so many seconds.",
     .run = hexpire<kInSeconds>},
    {.name = "hpexpire",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = -1,
     .syntax = "key milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Has fields expire after so many milliseconds.",
     .run = hexpire<kInMs>},
    {.name = "hexpireat",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = -1,
     .syntax = "key unix-time-seconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Has fields expire at a Unix time in seconds.",
     .run = hexpire<kAtSeconds>},
    {.name = "hpexpireat",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = -1,
     .syntax = "key unix-time-milliseconds [NX | XX | GT | LT] FIELDS numfields field [field ...]",
     .summary = "Has fields expire at a Unix time in milliseconds.",
     .run = hexpire<kAtMs>},
    {.name = "hpersist",
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = 4,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Clears the TTLs of fields.",
     .run = hpersist},
    {.name = "httl",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .member = 4,
     .tips = "nondeterministic_output",
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the seconds that fields have left.",
     .run = httl<kInSeconds>},
    {.name = "hpttl",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .member = 4,
     .tips = "nondeterministic_output",
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the milliseconds that fields have left.",
     .run = httl<kInMs>},
    {.name = "hexpiretime",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .member = 4,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the deadlines of fields as Unix seconds.",
     .run = httl<kAtSeconds>},
    {.name = "hpexpiretime",
     .arity = -5,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .member = 4,
     .syntax = "key FIELDS numfields field [field ...]",
     .summary = "Gives the deadlines of fields as Unix milliseconds.",
     .run = httl<kAtMs>},
    {.name = "hgetex",
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .member = -1,
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST] "
               "FIELDS numfields field [field ...]",
     .summary = "Gives the values of fields, and may change their TTLs.",
     .run = hgetex},
    {.name = "hsetex",
     .arity = -6,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .member = -2,
     .syntax = "key [FNX | FXX] [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | "
               "KEEPTTL] FIELDS numfields field value [field value ...]",
     .summary = "Sets fields with a TTL, all or none of them.",
     .run = hsetex},
};

}  // namespace

void add_hash_deadline_commands(CommandTable& table) { table.add("hash", kRows); }

}  // namespace flywheel
