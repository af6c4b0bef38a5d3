#pragma once

#include "lua.h"

// Stock Lua has no read-only tables. Here one is an empty table whose metatable reads from the real one and refuses
// writes, and the sandbox makes the functions that bypass metatables see through it.
namespace flywheel::script {

// Replaces the table on top with its read-only face. Whoever keeps the table itself can still change it.
void make_read_only(lua_State* lua);
// Makes reading a name that the table on top lacks an error.
void make_strict(lua_State* lua);

// If the value at a positive index is a read-only table, puts the real one in its place, and returns true.
bool reveal(lua_State* lua, int index);

inline constexpr std::string_view kReadOnlyMessage = "Attempt to modify a readonly table";

}  // namespace flywheel::script
