// Comparing a key's string or its digest, and deleting the key by the outcome.

#include "comparison.h"

#include <fmt/format.h>

#include "flywheel/base/checksum.h"
#include "flywheel/commands/arguments.h"
#include "parts.h"
#include "string_values.h"

namespace flywheel {
namespace {

std::string digest_of(std::string_view text) { return fmt::format("{:016x}", xxh3(text)); }

Status delete_if(Call& call, const Entry* entry, Condition condition, std::string_view operand) {
  const Key key = call.key(1);
  const bool deletes = entry != nullptr && FW_TRY(holds(condition, operand, entry));
  if (deletes) {
    call.db().erase(key, *entry);
    call.replicate({"DEL", key.name});
  } else if (entry == nullptr) {
    call.db().wrote_nothing(key);
  }
  call.reply().integer(deletes);
  return Status::ok();
}

// DELEX key [condition]
Status delete_conditionally(Call& call) {
  if (call.size() == 2) return delete_if(call, call.db().peek(call.key(1)), Condition::kNone, {});
  if (call.size() != 4) return errors::wrong_arity(call.name());
  const Entry* const entry = call.db().find(call.key(1));
  const std::optional<Condition> condition = comparison_of(call.arg(2));
  if (entry != nullptr && !is_string(*entry)) {
    return Error{"ERR Key should be of string type if conditions are specified"};
  }
  if (entry != nullptr && !condition) return Error{"ERR Invalid condition. Use IFEQ, IFNE, IFDEQ, or IFDNE"};
  return delete_if(call, entry, condition.value_or(Condition::kNone), call.arg(3));
}

// DELIFEQ key value
Status delete_if_equal(Call& call) {
  return delete_if(call, call.db().find_for_write(call.key(1)), Condition::kEqual, call.arg(2));
}

// DIGEST key
Status digest(Call& call) {
  if (const Entry* const entry = FW_TRY(call.db().find(call.key(1), Type::kString))) {
    call.reply().bulk(digest_of(string_of(*entry)));
  } else {
    call.reply().null();
  }
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "delex",
     .arity = -2,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete | kVariableFlags)},
     .syntax = "key [IFEQ value | IFNE value | IFDEQ digest | IFDNE digest]",
     .summary = "Deletes a key if its string, or the string's digest, passes a test.",
     .run = delete_conditionally},
    {.name = "delifeq",
     .arity = 3,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRM | kDelete)},
     .syntax = "key value",
     .summary = "Deletes a key if it holds this string.",
     .run = delete_if_equal},
    {.name = "digest",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO | kAccess)},
     .syntax = "key",
     .summary = "Returns the XXH3 hash of a string, in hexadecimal.",
     .run = digest},
};

}  // namespace

std::optional<Condition> comparison_of(std::string_view word) {
  if (equals_ignore_case(word, "IFEQ")) return Condition::kEqual;
  if (equals_ignore_case(word, "IFNE")) return Condition::kUnequal;
  if (equals_ignore_case(word, "IFDEQ")) return Condition::kDigestEqual;
  if (equals_ignore_case(word, "IFDNE")) return Condition::kDigestUnequal;
  return std::nullopt;
}

Result<bool> holds(Condition condition, std::string_view operand, const Entry* entry) {
  if (condition == Condition::kNone) return true;
  const bool wants_equal = condition == Condition::kEqual || condition == Condition::kDigestEqual;
  if (entry == nullptr) return !wants_equal;
  if (!is_string(*entry)) return kWrongType;
  if (condition <= Condition::kUnequal) return (string_of(*entry) == operand) == wants_equal;
  if (operand.size() != 16) return Error{"ERR must be exactly 16 hexadecimal characters"};
  return equals_ignore_case(digest_of(string_of(*entry)), operand) == wants_equal;
}

void add_string_comparison_commands(CommandTable& table) { table.add("string", kCommands); }

}  // namespace flywheel
