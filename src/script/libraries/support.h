#pragma once

#include <cstdint>
#include <limits>

#include "../lua.h"

namespace flywheel::script {

// JSON and MessagePack are read and written by recursion, which stops here whatever a script has asked for.
inline constexpr int kDeepestNesting = 3999;

// Whether a table may be opened at `depth`, the outermost being 1. If so, the stack has room to work on it.
inline bool can_nest(lua_State* lua, int depth) {
  constexpr int kSlotsForOneLevel = 4;
  return depth <= kDeepestNesting && lua_checkstack(lua, kSlotsForOneLevel) != 0;
}

// A few tables that hold one another many times over can take days to write. This runs the state's hook now and then,
// as Lua code would, so that such a script can be killed.
class TableCounter {
 public:
  // May raise. Requires that can_nest() has just held.
  void count(lua_State* lua) {
    constexpr unsigned kTablesPerHook = 32;
    if (++tables_ % kTablesPerHook != 0) return;
    lua_Debug event = {.event = LUA_HOOKCOUNT};
    if (const lua_Hook hook = lua_gethook(lua)) hook(lua, &event);
  }

 private:
  unsigned tables_ = 0;
};

// luaL_error and luaL_argerror, known to the compiler not to return.
template <typename... Values>
[[noreturn]] void raise_formatted(lua_State* lua, const char* format, Values... values) {
  luaL_error(lua, format, values...);
  __builtin_unreachable();
}

[[noreturn]] inline void raise_bad_argument(lua_State* lua, int position, const char* why) {
  luaL_argerror(lua, position, why);
  __builtin_unreachable();
}

// Drops the fraction. What does not fit, NaN included, becomes the lowest value: C++ leaves that undefined, and this is
// what Redis gives on x86-64.
inline std::int64_t truncate_to_int64(double number) {
  return number >= -0x1p63 && number < 0x1p63 ? static_cast<std::int64_t>(number)
                                              : std::numeric_limits<std::int64_t>::min();
}

inline std::int64_t check_int64(lua_State* lua, int position) {
  return truncate_to_int64(luaL_checknumber(lua, position));
}

inline std::int64_t optional_int64(lua_State* lua, int position, std::int64_t otherwise) {
  return lua_isnoneornil(lua, position) ? otherwise : check_int64(lua, position);
}

// Sets a field of the table on top of the stack.
inline void set_text_field(lua_State* lua, const char* name, const char* text) {
  lua_pushstring(lua, text);
  lua_setfield(lua, -2, name);
}

}  // namespace flywheel::script
