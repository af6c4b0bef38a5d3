#pragma once

#include "lua.h"

// The functions of Lua's string library that take a pattern, on Matcher.
namespace flywheel::script {

int string_find(lua_State* lua);
int string_match(lua_State* lua);
int string_gmatch(lua_State* lua);
int string_gsub(lua_State* lua);

}  // namespace flywheel::script
