#pragma once

#include "lua.h"

// Lua 5.1 keeps one copy of each string, and hashes at most 32 of its bytes to find it. Cached values are often of one
// length and differ in a few bytes, so reading n of them would take n^2 comparisons. The linker therefore sends Lua's
// own calls for a string here (--wrap in CMakeLists.txt), where every byte is hashed.
//
// This is the one place that knows Lua's private layouts, which are those of 5.1.5, the last release of 5.1.
namespace flywheel::script {

// Ends the process if the linked Lua is laid out otherwise, or its calls do not come here.
void check_string_table(lua_State* lua);

}  // namespace flywheel::script
