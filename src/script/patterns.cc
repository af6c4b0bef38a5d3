#include "patterns.h"

#include <algorithm>
#include <cstring>

#include "matcher.h"

namespace flywheel::script {
namespace {

constexpr std::size_t kNoMatch = Matcher::kNoMatch;

bool take_anchor(std::string_view& pattern) {
  const bool is_anchored = pattern.starts_with('^');
  if (is_anchored) pattern.remove_prefix(1);
  return is_anchored;
}

// The third argument counts from 1, or from the end if it is negative.
std::size_t start_of_search(lua_State* lua, std::string_view text) {
  const auto size = static_cast<lua_Integer>(text.size());
  const lua_Integer given = luaL_optinteger(lua, 3, 1);
  return static_cast<std::size_t>(std::clamp<lua_Integer>(given < 0 ? size + given : given - 1, 0, size));
}

int push_range(lua_State* lua, std::size_t start, std::size_t end) {
  lua_pushinteger(lua, static_cast<lua_Integer>(start + 1));
  lua_pushinteger(lua, static_cast<lua_Integer>(end));
  return 2;
}

int push_nil(lua_State* lua) {
  lua_pushnil(lua);
  return 1;
}

// Returns what `push` makes of the first match.
template <typename Push>
int search(lua_State* lua, std::string_view text, std::string_view pattern, const Push& push) {
  std::size_t start = start_of_search(lua, text);
  const std::size_t last_start = take_anchor(pattern) ? start : text.size();
  Matcher matcher(lua, text, pattern);
  for (; start <= last_start; ++start) {
    if (const std::size_t end = matcher.match_at(start); end != kNoMatch) return push(matcher, start, end);
  }
  return push_nil(lua);
}

// The iterator of gmatch. Its upvalues are the text, the pattern and where to go on.
int next_match(lua_State* lua) {
  const std::string_view text = string_at(lua, lua_upvalueindex(1));
  Matcher matcher(lua, text, string_at(lua, lua_upvalueindex(2)));
  for (auto start = static_cast<std::size_t>(lua_tointeger(lua, lua_upvalueindex(3))); start <= text.size(); ++start) {
    const std::size_t end = matcher.match_at(start);
    if (end == kNoMatch) continue;
    lua_pushinteger(lua, static_cast<lua_Integer>(std::max(end, start + 1)));
    lua_replace(lua, lua_upvalueindex(3));
    return matcher.push_captures();
  }
  return 0;
}

void append(luaL_Buffer& result, std::string_view bytes) { luaL_addlstring(&result, bytes.data(), bytes.size()); }

// In a replacement string, %0 is the match, %1 to %9 are captures, and % before anything else is dropped.
void append_expansion(lua_State* lua, luaL_Buffer& result, Matcher& matcher, std::string_view matched) {
  std::string_view rest = string_at(lua, 3);
  matcher.spend(rest.size());
  for (std::size_t mark = rest.find('%'); mark != std::string_view::npos; mark = rest.find('%')) {
    append(result, rest.substr(0, mark));
    const char escaped = mark + 1 < rest.size() ? rest[mark + 1] : '\0';
    rest.remove_prefix(std::min(mark + 2, rest.size()));
    if (escaped >= '1' && escaped <= '9') {
      matcher.push_capture(static_cast<std::size_t>(escaped - '1'));
      luaL_addvalue(&result);
    } else {
      append(result, escaped == '0' ? matched : std::string_view(&escaped, 1));
    }
  }
  append(result, rest);
}

void append_replacement(lua_State* lua, luaL_Buffer& result, Matcher& matcher, std::string_view matched) {
  if (lua_isfunction(lua, 3)) {
    lua_pushvalue(lua, 3);
    lua_call(lua, matcher.push_captures(), 1);
  } else if (lua_istable(lua, 3)) {
    matcher.push_capture(0);
    lua_gettable(lua, 3);
  } else {
    append_expansion(lua, result, matcher, matched);
    return;
  }
  if (lua_isstring(lua, -1) != 0) {
    luaL_addvalue(&result);
  } else if (lua_toboolean(lua, -1) == 0) {
    lua_pop(lua, 1);
    append(result, matched);
  } else {
    luaL_error(lua, "invalid replacement value (a %s)", luaL_typename(lua, -1));
  }
}

}  // namespace

// string.find(text, pattern [, start [, plain]])
int string_find(lua_State* lua) {
  const std::string_view text = check_string(lua, 1);
  const std::string_view pattern = check_string(lua, 2);
  if (lua_toboolean(lua, 4) == 0 && std::strpbrk(lua_tostring(lua, 2), "^$*+?.([%-") != nullptr) {
    return search(lua, text, pattern, [&](const Matcher& matcher, std::size_t start, std::size_t end) {
      const int count = push_range(lua, start, end);
      return matcher.has_captures() ? count + matcher.push_captures() : count;
    });
  }
  // Unlike string_view::find(), memmem() takes linear time.
  const std::string_view rest = text.substr(start_of_search(lua, text));
  const void* const found = ::memmem(rest.data(), rest.size(), pattern.data(), pattern.size());
  if (found == nullptr) return push_nil(lua);
  const auto start = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
  return push_range(lua, start, start + pattern.size());
}

// string.match(text, pattern [, start])
int string_match(lua_State* lua) {
  const std::string_view text = check_string(lua, 1);
  return search(
      lua, text, check_string(lua, 2),
      [](const Matcher& matcher, std::size_t /*start*/, std::size_t /*end*/) { return matcher.push_captures(); });
}

// string.gmatch(text, pattern)
int string_gmatch(lua_State* lua) {
  check_string(lua, 1);
  check_string(lua, 2);
  lua_settop(lua, 2);
  lua_pushinteger(lua, 0);
  lua_pushcclosure(lua, next_match, 3);
  return 1;
}

// string.gsub(text, pattern, replacement [, most])
int string_gsub(lua_State* lua) {
  const std::string_view text = check_string(lua, 1);
  std::string_view pattern = check_string(lua, 2);
  const int most = luaL_optint(lua, 4, static_cast<lua_Integer>(text.size() + 1));
  if (lua_isstring(lua, 3) == 0 && !lua_isfunction(lua, 3) && !lua_istable(lua, 3)) {
    luaL_argerror(lua, 3, "string/function/table expected");
  }
  const std::size_t last_start = take_anchor(pattern) ? 0 : text.size();
  Matcher matcher(lua, text, pattern);
  luaL_Buffer result;
  luaL_buffinit(lua, &result);
  std::size_t copied = 0;
  int count = 0;
  for (std::size_t start = 0; start <= last_start && count < most;) {
    const std::size_t end = matcher.match_at(start);
    if (end != kNoMatch) {
      append(result, text.substr(copied, start - copied));
      append_replacement(lua, result, matcher, text.substr(start, end - start));
      copied = end;
      ++count;
    }
    start = end != kNoMatch && end > start ? end : start + 1;
  }
  append(result, text.substr(copied));
  luaL_pushresult(&result);
  lua_pushinteger(lua, count);
  return 2;
}

}  // namespace flywheel::script
