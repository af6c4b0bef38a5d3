#include "request_keys.h"

#include <algorithm>

#include "flywheel/base/text.h"

namespace flywheel {
namespace {

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> keywords) {
  return std::ranges::any_of(keywords, [&](std::string_view keyword) { return equals_ignore_case(word, keyword); });
}

bool has_option(Arguments options, std::initializer_list<std::string_view> keywords) {
  return std::ranges::any_of(options, [&](std::string_view word) { return is_any_of(word, keywords); });
}

bool compares_value(Arguments options) { return has_option(options, {"IFEQ", "IFNE", "IFDEQ", "IFDNE"}); }

bool only_reads_bits(Arguments operations) {
  std::size_t next = 0;
  while (next < operations.size() && is_any_of(operations[next], {"GET", "OVERFLOW"})) {
    next += equals_ignore_case(operations[next], "GET") ? 3 : 2;
  }
  return next == operations.size();
}

// For a key that is kVariableFlags, whose `flags` are the most that any options need.
std::uint16_t narrowed_flags(std::string_view command, Arguments arguments, std::uint16_t flags) {
  if (command == "set" && !has_option(arguments.subspan(3), {"GET"})) {
    return (compares_value(arguments.subspan(3)) ? kRW : kOW) | kUpdate;
  }
  if (command == "delex") return (compares_value(arguments.subspan(2)) ? kRW : kRM) | kDelete;
  if (command == "bitfield" && only_reads_bits(arguments.subspan(2))) return kRO | kAccess;
  return flags & ~kVariableFlags;
}

// Where the last STORE's key is; 0 if there is none.
std::size_t sort_destination(Arguments arguments) {
  std::size_t destination = 0;
  for (std::size_t index = 2; index + 1 < arguments.size(); ++index) {
    if (equals_ignore_case(arguments[index], "STORE")) {
      destination = ++index;
    } else if (is_any_of(arguments[index], {"BY", "GET", "LIMIT"})) {
      index += equals_ignore_case(arguments[index], "LIMIT") ? 2 : 1;
    }
  }
  return destination;
}

}  // namespace

std::vector<RequestKey> keys_of_request(const Command& command, Arguments arguments) {
  std::vector<RequestKey> keys;
  const bool is_valid = command.for_each_key(arguments, [&](std::size_t index, std::uint16_t flags) {
    if ((flags & kNotKey) != 0) return;
    const bool varies = (flags & kVariableFlags) != 0;
    keys.push_back({.index = index, .flags = varies ? narrowed_flags(command.spec.name, arguments, flags) : flags});
  });
  if (!is_valid) return {};
  if (const std::size_t destination = command.spec.name == "sort" ? sort_destination(arguments) : 0) {
    keys.push_back({.index = destination, .flags = kOW | kUpdate});
  }
  return keys;
}

}  // namespace flywheel
