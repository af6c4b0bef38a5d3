// The commands that count distinct elements approximately, in strings laid out as sketch.h says.

#include "../families.h"
#include "../string/string_values.h"
#include "flywheel/engine/command_table.h"
#include "sketch.h"

namespace flywheel::hll {
namespace {

constexpr Event kAddEvent = {kStringEvents, "pfadd"};

// Passes on an absent key, or a string that is a sketch.
Result<const Entry*> as_sketch(Result<const Entry*> found) {
  if (found && *found != nullptr && !is_sketch(string_of(**found))) {
    return Error{"WRONGTYPE Key is not a valid HyperLogLog string value."};
  }
  return found;
}

Draft draft_of(const Call& call, const Entry* entry) {
  return {entry != nullptr ? string_of(*entry) : empty_sketch(),
          static_cast<std::size_t>(call.settings().hll_sparse_max_bytes)};
}

void announce_change(const Db& db, const Key& key, std::span<char> sketch) {
  mark_count_stale(sketch);
  db.changed(key, kAddEvent);
}

void save(const Db& db, const Key& key, const Entry* entry, const Draft& draft) {
  entry = put_keeping_deadline(db, key, entry, draft.text());
  announce_change(db, key, edit_string(db, key, entry, 0));
}

// PFADD key [element ...]
Status add(Call& call) {
  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(as_sketch(call.db().find_for_write(key, Type::kString)));
  const Arguments elements = call.args().subspan(2);
  bool changed = entry == nullptr;
  if (entry != nullptr && is_dense(string_of(*entry))) {
    const std::span<char> sketch = edit_string(call.db(), key, entry, 0);
    for (const std::string_view element : elements)
      changed |= raise_dense(sketch, observe(element));
    if (changed) announce_change(call.db(), key, sketch);
  } else {
    Draft draft = draft_of(call, entry);
    for (const std::string_view element : elements)
      changed |= FW_TRY(draft.raise(observe(element)));
    if (changed) save(call.db(), key, entry, draft);
  }
  call.reply().integer(changed ? 1 : 0);
  return Status::ok();
}

// Merges all the request's keys into `registers`, and returns whether any is dense.
Result<bool> merge_keys(const Call& call, Registers& registers) {
  bool any_dense = false;
  for (std::size_t index = 1; index < call.size(); ++index) {
    const Entry* const entry = FW_TRY(as_sketch(call.db().find(call.key(index), Type::kString)));
    if (entry == nullptr) continue;
    any_dense = any_dense || is_dense(string_of(*entry));
    FW_TRY(merge_into(registers, string_of(*entry)));
  }
  return any_dense;
}

Result<std::uint64_t> count_union(const Call& call) {
  Registers registers{};
  FW_TRY(merge_keys(call, registers));
  return estimate(histogram_of(registers));
}

Result<std::uint64_t> count_and_cache(Call& call) {
  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(as_sketch(call.db().find(key, Type::kString)));
  if (entry == nullptr) return 0U;
  if (const std::optional<std::uint64_t> cached = cached_count(string_of(*entry))) return *cached;
  const std::uint64_t count = estimate(FW_TRY(histogram_of(string_of(*entry))));
  // The cache is part of the string, so filling it is a change that replicas repeat.
  set_cached_count(edit_string(call.db(), key, entry, 0), count);
  call.db().changed(key, kSilentEvent);
  call.replicate(call.args());
  return count;
}

// PFCOUNT key [key ...]
Status count(Call& call) {
  call.reply().integer(FW_TRY(call.size() == 2 ? count_and_cache(call) : count_union(call)));
  return Status::ok();
}

// PFMERGE destkey [sourcekey ...]
Status merge(Call& call) {
  Registers registers{};
  const bool any_dense = FW_TRY(merge_keys(call, registers));
  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(as_sketch(call.db().find_for_write(key, Type::kString)));
  Draft draft = draft_of(call, entry);
  if (any_dense) FW_TRY(draft.make_dense());
  FW_TRY(draft.raise_to(registers));
  save(call.db(), key, entry, draft);
  call.reply().ok();
  return Status::ok();
}

Status refuse(Call& call) {
  return errors::joined({"ERR '", call.name(), "' is left out of Flywheel: it serves only to test Redis's internals"});
}

constexpr CommandSpec kCommands[] = {
    {.name = "pfadd",
     .arity = -2,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kInsert)},
     .syntax = "key [element ...]",
     .summary = "Records elements in a HyperLogLog, and tells whether that changed it.",
     .run = add},
    {.name = "pfcount",
     .arity = -2,
     .flags = kReadOnly | kMayReplicate,
     .keys = {keys_from(1, kRW | kAccess)},
     .syntax = "key [key ...]",
     .summary = "Estimates how many distinct elements some HyperLogLogs have recorded between them.",
     .run = count},
    {.name = "pfmerge",
     .arity = -2,
     .flags = kWrite | kDenyOom,
     .keys = {key_at(1, kRW | kAccess | kInsert), keys_from(2, kRO | kAccess)},
     .syntax = "destkey [sourcekey ...]",
     .summary = "Adds to a HyperLogLog all that others have recorded.",
     .run = merge},
    {.name = "pfdebug",
     .arity = 3,
     .flags = kWrite | kDenyOom | kAdmin,
     .keys = {key_at(2, kRW | kAccess)},
     .syntax = "subcommand key",
     .summary = "Left out: always replies with an error.",
     .run = refuse},
    {.name = "pfselftest",
     .arity = 1,
     .flags = kAdmin,
     .summary = "Left out: always replies with an error.",
     .run = refuse},
};

}  // namespace
}  // namespace flywheel::hll

namespace flywheel {

void add_hyperloglog_commands(CommandTable& table) { table.add("hyperloglog", hll::kCommands); }

}  // namespace flywheel
