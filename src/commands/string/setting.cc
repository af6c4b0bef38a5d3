// Setting whole strings, with deadlines and conditions.

#include <vector>

#include "../generic/deadlines.h"
#include "comparison.h"
#include "flywheel/commands/arguments.h"
#include "flywheel/commands/jitter.h"
#include "parts.h"
#include "string_values.h"

namespace flywheel {
namespace {

constexpr Event kSetEvent = {kStringEvents, "set"};

enum class Presence : std::uint8_t { kNone, kAbsent, kPresent };
enum class Timing : std::uint8_t { kNone, kKeep, kPersist, kDeadline };
enum class Grammar : std::uint8_t { kSet, kMsetex, kGetex };

struct Options {
  Presence presence = Presence::kNone;
  Condition condition = Condition::kNone;
  std::string_view operand;
  Timing timing = Timing::kNone;
  TimeForm form{};
  std::string_view time;
  bool returns_old = false;
};

// Makes a choice that may be repeated, but not changed.
template <typename Choice>
bool choose(Choice& chosen, Choice choice) {
  const Choice before = std::exchange(chosen, choice);
  return before == Choice::kNone || before == choice;
}

bool read_option(OptionReader& reader, Grammar grammar, Options& options) {
  if (const std::optional<TimeForm> form = time_form_of(reader.peek()); form && reader.remaining() > 1) {
    const bool is_other_form = options.timing == Timing::kDeadline &&
                               (options.form.unit_ms != form->unit_ms || options.form.is_absolute != form->is_absolute);
    reader.next();
    options.form = *form;
    options.time = reader.next();
    return !is_other_form && choose(options.timing, Timing::kDeadline);
  }
  if (grammar == Grammar::kGetex) return reader.take("PERSIST") && choose(options.timing, Timing::kPersist);
  if (reader.take("NX")) return choose(options.presence, Presence::kAbsent);
  if (reader.take("XX")) return choose(options.presence, Presence::kPresent);
  if (reader.take("KEEPTTL")) return choose(options.timing, Timing::kKeep);
  if (grammar != Grammar::kSet) return false;
  if (reader.take("GET")) return options.returns_old = true;
  const std::optional<Condition> comparison = comparison_of(reader.next());
  // Redis takes NX or XX after a comparison, but not before one.
  if (!comparison || reader.done() || options.presence != Presence::kNone) return false;
  options.operand = reader.next();
  return choose(options.condition, *comparison);
}

Result<Options> read_options(const Call& call, std::size_t first, Grammar grammar) {
  Options options;
  for (OptionReader reader(call, first); !reader.done();) {
    if (!read_option(reader, grammar, options)) return errors::kSyntax;
  }
  return options;
}

Result<std::int64_t> deadline_of(const Call& call, const Options& options) {
  if (options.timing != Timing::kDeadline) return kNoDeadline;
  const std::int64_t time = FW_TRY(to_integer(options.time));
  const std::optional<std::int64_t> deadline_ms = deadline_from(time, options.form, call.db().now_ms());
  if (time <= 0 || !deadline_ms) return errors::invalid_expire_time(call.name());
  return *deadline_ms;
}

bool holds(Presence presence, const Entry* entry) {
  return presence == Presence::kNone || (entry != nullptr) == (presence == Presence::kPresent);
}

// Replaces a value of any type.
void overwrite(const Call& call, const Key& key, const Entry* old, std::string_view text, std::int64_t deadline_ms) {
  const Db& db = call.db();
  const bool announces = old != nullptr && db.heard();
  const Type old_type = announces ? type_of(*old) : Type::kString;
  SharedBytes blob = text.size() >= kBlobBytes ? call.take_as_blob(text) : SharedBytes();
  const Entry* const entry = blob ? db.keyspace().put_blob(key, old, std::move(blob), deadline_ms)
                                  : db.keyspace().put_string(key, old, text, deadline_ms);
  if (old == nullptr) db.created(key, *entry);
  if (announces) db.overwritten(key, old_type, Type::kString);
}

std::int64_t deadline_after(const Call& call, const Options& options, const Key& key, const Entry* old,
                            std::int64_t given_ms) {
  if (options.timing == Timing::kKeep && old != nullptr) return old->deadline_ms();
  return jittered_deadline(call, key.name, options.form, given_ms);
}

void replicate_set(Call& call, const Key& key, std::string_view text, std::int64_t deadline_ms) {
  if (!call.db().replicating()) return;
  if (deadline_ms == kNoDeadline) {
    call.replicate({"SET", key.name, text});
  } else {
    call.replicate({"SET", key.name, text, "PXAT", NumberText(deadline_ms)});
  }
}

// Returns whether the condition held. It replies only with the old value, if that is asked for.
Result<bool> set_with(Call& call, std::string_view text, const Options& options) {
  const Db& db = call.db();
  const Key key = call.key(1);
  const std::int64_t given_ms = FW_TRY(deadline_of(call, options));
  if (options.returns_old) FW_TRY(db.find(key, Type::kString));
  const Entry* const old = db.find_for_write(key);
  const bool sets = holds(options.presence, old) && FW_TRY(holds(options.condition, options.operand, old));
  if (options.returns_old) reply_string(call.reply(), old);
  if (!sets) return false;

  if (given_ms != kNoDeadline && db.has_passed(given_ms)) {
    if (old == nullptr) return true;
    db.erase(key, *old);
    call.replicate({"DEL", key.name});
    return true;
  }
  const std::int64_t deadline_ms = deadline_after(call, options, key, old, given_ms);
  overwrite(call, key, old, text, deadline_ms);
  db.changed(key, kSetEvent);
  if (given_ms != kNoDeadline) db.notify(key, kExpireEvent);
  replicate_set(call, key, text, deadline_ms);
  return true;
}

Status set_and_reply(Call& call, std::string_view text, const Options& options) {
  const bool was_set = FW_TRY(set_with(call, text, options));
  if (options.returns_old) return Status::ok();
  if (was_set) {
    call.reply().ok();
  } else {
    call.reply().null();
  }
  return Status::ok();
}

// SET key value [condition] [GET] [deadline | KEEPTTL]
Status set(Call& call) {
  if (call.size() > 3) return set_and_reply(call, call.arg(2), FW_TRY(read_options(call, 3, Grammar::kSet)));
  const Key key = call.key(1);
  overwrite(call, key, call.db().find_for_write(key), call.arg(2), kNoDeadline);
  call.db().changed(key, kSetEvent);
  call.reply().ok();
  return Status::ok();
}

// SETEX key seconds value
Status set_for_seconds(Call& call) {
  return set_and_reply(call, call.arg(3), {.timing = Timing::kDeadline, .form = kInSeconds, .time = call.arg(2)});
}

// PSETEX key milliseconds value
Status set_for_ms(Call& call) {
  return set_and_reply(call, call.arg(3), {.timing = Timing::kDeadline, .form = kInMs, .time = call.arg(2)});
}

// GETSET key value
Status get_and_set(Call& call) { return set_and_reply(call, call.arg(2), {.returns_old = true}); }

// SETNX key value
Status set_if_absent(Call& call) {
  call.reply().integer(FW_TRY(set_with(call, call.arg(2), {.presence = Presence::kAbsent})));
  return Status::ok();
}

// Sets all the pairs from `first` up to `end`, or none if the condition fails for any.
bool set_pairs(Call& call, std::size_t first, std::size_t end, const Options& options, std::int64_t given_ms) {
  const Db& db = call.db();
  for (std::size_t index = first; index < end && options.presence != Presence::kNone; index += 2) {
    if (!holds(options.presence, db.find_for_write(call.key(index)))) return false;
  }
  call.for_each_key(first, end, 2, [&](const Key& key, std::size_t index) {
    const Entry* const old = db.find_for_write(key);
    const std::int64_t deadline_ms = deadline_after(call, options, key, old, given_ms);
    overwrite(call, key, old, call.arg(index + 1), deadline_ms);
    if (given_ms != kNoDeadline) db.notify(key, kExpireEvent);
    db.changed(key, kSetEvent);
    if (options.timing != Timing::kNone) replicate_set(call, key, call.arg(index + 1), deadline_ms);
  });
  return true;
}

// MSET key value [key value ...]
Status set_many(Call& call) {
  if (call.size() % 2 == 0) return errors::wrong_arity(call.name());
  set_pairs(call, 1, call.size(), {}, kNoDeadline);
  call.reply().ok();
  return Status::ok();
}

// MSETNX key value [key value ...]
Status set_many_if_absent(Call& call) {
  if (call.size() % 2 == 0) return errors::wrong_arity(call.name());
  call.reply().integer(set_pairs(call, 1, call.size(), {.presence = Presence::kAbsent}, kNoDeadline));
  return Status::ok();
}

// MSETEX numkeys key value [key value ...] [NX | XX] [deadline | KEEPTTL]
Status set_many_with_options(Call& call) {
  const std::int64_t count = FW_TRY(to_integer_between(call.arg(1), 1, INT32_MAX, {"ERR invalid numkeys value"}));
  const std::size_t end = 2 + 2 * static_cast<std::size_t>(count);
  if (end > call.size()) return Error{"ERR wrong number of key-value pairs"};
  const Options options = FW_TRY(read_options(call, end, Grammar::kMsetex));
  const std::int64_t deadline_ms = FW_TRY(deadline_of(call, options));
  const bool is_set = set_pairs(call, 2, end, options, deadline_ms);
  call.reply().integer(is_set);
  if (is_set && options.timing == Timing::kNone && call.db().replicating()) {
    std::vector<std::string_view> command = {"MSET"};  // Redis 7.2 has no MSETEX.
    command.insert(command.end(), call.args().data() + 2, call.args().data() + end);
    call.replicate(command);
  }
  return Status::ok();
}

// GETEX key [deadline | PERSIST]
Status get_and_expire(Call& call) {
  const Db& db = call.db();
  const Key key = call.key(1);
  const Options options = FW_TRY(read_options(call, 2, Grammar::kGetex));
  const Entry* const entry = FW_TRY(db.find(key, Type::kString));
  const std::int64_t deadline_ms = entry != nullptr ? FW_TRY(deadline_of(call, options)) : kNoDeadline;
  reply_string(call.reply(), entry);
  if (deadline_ms != kNoDeadline) {
    change_deadline(call, key, *entry, jittered_deadline(call, key.name, options.form, deadline_ms));
  } else if (entry != nullptr && options.timing == Timing::kPersist) {
    remove_deadline(call, key, *entry);
  }
  return Status::ok();
}

constexpr std::string_view kSplitTips = "request_policy:multi_shard response_policy:all_succeeded";

constexpr CommandSpec kCommands[] = {
    {.name = "set",
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kAccess | kUpdate | kVariableFlags)},
     .syntax = "key value [NX | XX | IFEQ value | IFNE value | IFDEQ digest | IFDNE digest] [GET] "
               "[EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
     .summary = "Gives a key a string, whatever it held.",
     .run = set},
    {.name = "setex",
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kOW | kUpdate)},
     .syntax = "key seconds value",
     .summary = "SET with EX.",
     .run = set_for_seconds},
    {.name = "psetex",
     .arity = 4,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kOW | kUpdate)},
     .syntax = "key milliseconds value",
     .summary = "SET with PX.",
     .run = set_for_ms},
    {.name = "getset",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .syntax = "key value",
     .summary = "SET with GET.",
     .run = get_and_set},
    {.name = "setnx",
     .arity = 3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kOW | kInsert)},
     .syntax = "key value",
     .summary = "Sets a key that does not exist, and says whether it did.",
     .run = set_if_absent},
    {.name = "mset",
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .keys = {keys_from(1, kOW | kUpdate, -1, 2)},
     .tips = kSplitTips,
     .syntax = "key value [key value ...]",
     .summary = "Sets several keys at once.",
     .run = set_many},
    {.name = "msetnx",
     .arity = -3,
     .flags = kWrite | kDenyOom,
     .keys = {keys_from(1, kOW | kInsert, -1, 2)},
     .syntax = "key value [key value ...]",
     .summary = "Sets several keys if none of them exists.",
     .run = set_many_if_absent},
    {.name = "msetex",
     .arity = -4,
     .flags = kWrite | kDenyOom,
     .keys = {keys_counted_at(1, kOW | kUpdate, 2)},
     .tips = kSplitTips,
     .syntax = "numkeys key value [key value ...] [NX | XX] "
               "[EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | KEEPTTL]",
     .summary = "Sets several keys, under one condition and with one deadline.",
     .run = set_many_with_options},
    {.name = "getex",
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kAccess | kUpdate)},
     .syntax = "key [EX seconds | PX milliseconds | EXAT unix-time-seconds | PXAT unix-time-milliseconds | PERSIST]",
     .summary = "Returns a key's string and changes its deadline.",
     .run = get_and_expire},
};

}  // namespace

void set_string(Call& call, const Key& key, std::string_view text, std::int64_t deadline_ms) {
  const Db& db = call.db();
  overwrite(call, key, db.find_for_write(key), text, deadline_ms);
  db.changed(key, kSetEvent);
  if (deadline_ms != kNoDeadline) db.notify(key, kExpireEvent);
  replicate_set(call, key, text, deadline_ms);
}

void add_string_setting_commands(CommandTable& table) { table.add("string", kCommands); }

}  // namespace flywheel
