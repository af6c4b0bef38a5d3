#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace flywheel {

// An argument as COMMAND DOCS describes it. Its views are of the syntax that it was read from.
struct ArgumentDoc {
  enum class Kind : std::uint8_t { kValue, kKeyword, kChoice, kBlock };

  Kind kind = Kind::kValue;
  std::string_view name;   // A choice or a block goes by its first part's.
  std::string_view token;  // The keyword itself, or the one that leads the argument.
  bool optional = false;
  bool repeats = false;
  bool repeats_token = false;
  std::vector<ArgumentDoc> parts;
};

// Reads CommandSpec::syntax, and gives nothing if it is malformed.
//
//   word       a value, or a keyword if it has no lower-case letter
//   [a b]      optional              <a b>   required
//   a | b      a choice, inside either kind of bracket
//   [a b ...]  any number of times; after "a b", at least once
std::optional<std::vector<ArgumentDoc>> parse_syntax(std::string_view syntax);

}  // namespace flywheel
