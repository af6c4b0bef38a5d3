#pragma once

#include <string_view>

namespace flywheel {

// Matches Redis's patterns: *, ?, [set], [^set], [a-z] and \ to escape. Takes O(pattern x text) time at worst.
// As in Redis, the empty text matches only the empty pattern.
bool glob_match(std::string_view pattern, std::string_view text);

// The MATCH option of KEYS and the SCAN family, where a lone * also takes the empty name.
inline bool glob_selects(std::string_view pattern, std::string_view name) {
  return pattern == "*" || glob_match(pattern, name);
}

}  // namespace flywheel
