#pragma once

// Lua 5.1, built as C++: lua_error() throws, so destructors run on its way out, and the library must not be called from
// anything noexcept. lua_pcall() catches every exception, but only Lua's own carry a message.
//
// A script's memory bound counts what Lua allocates. A function that builds a result of unbounded size does so in Lua's
// memory (luaL_Buffer, userdata), or states a bound of its own.

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

#include <string_view>

namespace flywheel::script {

inline void push_string(lua_State* lua, std::string_view text) { lua_pushlstring(lua, text.data(), text.size()); }

// Empty unless the value is a string or a number. A number is turned into a string where it stands.
inline std::string_view string_at(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* const bytes = lua_tolstring(lua, index, &size);
  return {bytes, size};
}

// Raises "bad argument" unless the argument is a string or a number.
inline std::string_view check_string(lua_State* lua, int index) {
  std::size_t size = 0;
  const char* const bytes = luaL_checklstring(lua, index, &size);
  return {bytes, size};
}

// Raises an error that starts with the caller's place in the script, as luaL_error() does.
[[noreturn]] void raise(lua_State* lua, std::string_view message);

}  // namespace flywheel::script
