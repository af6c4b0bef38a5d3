#include "flywheel/base/glob.h"

#include <algorithm>

namespace flywheel {
namespace {

// Tests `c` against the set that starts at `at`, just after its '[', and moves `at` past the set.
// A set that is never closed runs to the end of the pattern.
bool match_set(std::string_view pattern, std::size_t& at, char c) {
  const bool negated = at < pattern.size() && pattern[at] == '^';
  if (negated) ++at;
  bool found = false;
  while (at < pattern.size()) {
    const std::size_t left = pattern.size() - at;
    if (pattern[at] == '\\' && left >= 2) {
      found |= pattern[at + 1] == c;
      at += 2;
    } else if (pattern[at] == ']') {
      ++at;
      break;
    } else if (left >= 3 && pattern[at + 1] == '-') {
      const auto [low, high] = std::minmax(pattern[at], pattern[at + 2]);
      found |= c >= low && c <= high;
      at += 3;
    } else {
      found |= pattern[at++] == c;
    }
  }
  return found != negated;
}

// Tests `c` against the one-character item at `at`, and moves `at` past the item.
bool match_item(std::string_view pattern, std::size_t& at, char c) {
  const char first = pattern[at++];
  if (first == '?') return true;
  if (first == '[') return match_set(pattern, at, c);
  if (first == '\\' && at < pattern.size()) return pattern[at++] == c;
  return first == c;
}

}  // namespace

// Every item but * takes exactly one character, so on a mismatch only the latest * ever needs to take more.
bool glob_match(std::string_view pattern, std::string_view text) {
  if (text.empty()) return pattern.empty();
  std::size_t at = 0;
  std::size_t consumed = 0;
  std::size_t after_star = std::string_view::npos;
  std::size_t consumed_at_star = 0;
  while (consumed < text.size()) {
    if (at < pattern.size() && pattern[at] == '*') {
      after_star = ++at;
      consumed_at_star = consumed;
      if (at == pattern.size()) return true;
    } else if (at < pattern.size() && match_item(pattern, at, text[consumed])) {
      ++consumed;
    } else if (after_star != std::string_view::npos) {
      at = after_star;
      consumed = ++consumed_at_star;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

}  // namespace flywheel
