#pragma once

// The libraries that scripts get beyond Lua's own. Results, bytes and error texts are Redis's.
//
// They are written here because the packaged ones do not fit: Debian has no struct or cmsgpack in C, lua-cjson takes
// its buffers from malloc, out of reach of a script's memory bound, and lacks decode_array_with_array_mt, and
// lua-bitop's tohex writes outside its buffer when asked for -2^31 digits.
//
// All their memory, scratch buffers included, comes from Lua's allocator or the C stack.

struct lua_State;

namespace flywheel::script {

// Each pushes its library's table and sets no global.
int open_bit(lua_State* lua);
int open_cjson(lua_State* lua);
int open_cmsgpack(lua_State* lua);
int open_struct(lua_State* lua);

// Undoes whatever a script has done to cjson's settings. Requires that open_cjson() was called, and one free stack
// slot. Never raises or allocates.
void restore_cjson_defaults(lua_State* lua);

}  // namespace flywheel::script
