#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "lua.h"

namespace flywheel::script {

// Matches a pattern of Lua 5.1 (its manual, 5.4.1) by backtracking. Unlike Lua's own matcher it bounds its recursion,
// and polls the Vm as it goes, so a pattern that would take for ever can be killed. As in Lua, a fault in the pattern
// is raised only if matching reaches it.
class Matcher {
 public:
  static constexpr std::size_t kNoMatch = std::string_view::npos;

  // The pattern ends at its first zero byte. A leading ^ is the caller's to deal with.
  Matcher(lua_State* lua, std::string_view text, std::string_view pattern)
      : lua_(lua), text_(text), pattern_(pattern.substr(0, pattern.find('\0'))) {}

  // Returns where a match that starts at `start` ends.
  std::size_t match_at(std::size_t start);

  // These are about the last match. If the pattern has no captures, the whole match counts as the first.
  bool has_captures() const { return capture_count_ > 0; }
  void push_capture(std::size_t index) const;
  int push_captures() const;

  // Counts work towards the next poll.
  void spend(std::size_t steps);

 private:
  struct Capture {
    enum class State : std::uint8_t { kOpen, kClosed, kPosition };

    std::size_t start;
    std::size_t size;
    State state;
  };

  // Each takes a position in the text and one in the pattern, and returns the end of the whole match.
  std::size_t match(std::size_t at, std::size_t item);
  std::size_t match_items(std::size_t at, std::size_t item);
  std::size_t open_capture(std::size_t at, std::size_t item);
  std::size_t close_capture(std::size_t at, std::size_t item);
  std::size_t repeat(std::size_t at, std::string_view single, std::size_t quantifier);

  // Matches %b, %f or a back reference, and moves `item` past it. Returns the position after what it matched.
  std::size_t match_special(std::size_t at, std::size_t& item);
  std::size_t match_balanced(std::size_t at, char opener, char closer);
  std::size_t match_captured(std::size_t at, char digit);

  // The part of the pattern at `item` that stands for one character.
  std::string_view single_at(std::size_t item) const;
  bool accepts(std::string_view single, std::size_t at);
  char pattern_at(std::size_t item) const { return item < pattern_.size() ? pattern_[item] : '\0'; }

  lua_State* lua_;
  std::string_view text_;
  std::string_view pattern_;
  std::string_view matched_;
  std::size_t depth_ = 0;
  std::size_t steps_ = 0;
  std::size_t capture_count_ = 0;
  std::array<Capture, LUA_MAXCAPTURES> captures_;
};

}  // namespace flywheel::script
