#include "read_only.h"

#include <string>

#include "vm.h"

namespace flywheel::script {
namespace {

int refuse_write(lua_State* lua) { raise(lua, kReadOnlyMessage); }

int refuse_read(lua_State* lua) {
  if (lua_isstring(lua, 2) == 0) raise(lua, "Second argument to luaProtectedTableError must be a string or number");
  return luaL_error(lua, "Script attempted to access nonexistent global variable '%s'", lua_tostring(lua, 2));
}

}  // namespace

void make_read_only(lua_State* lua) {
  const int real = lua_gettop(lua);
  lua_newtable(lua);
  lua_createtable(lua, 0, 2);
  lua_pushvalue(lua, real);
  lua_setfield(lua, -2, "__index");
  lua_pushcfunction(lua, refuse_write);
  lua_setfield(lua, -2, "__newindex");
  lua_setmetatable(lua, -2);

  push(lua, Kept::kContents);
  lua_pushvalue(lua, -2);
  lua_pushvalue(lua, real);
  lua_rawset(lua, -3);
  lua_pop(lua, 1);
  lua_replace(lua, real);
}

void make_strict(lua_State* lua) {
  lua_newtable(lua);
  lua_pushcfunction(lua, refuse_read);
  lua_setfield(lua, -2, "__index");
  lua_pushvalue(lua, -1);
  make_read_only(lua);
  lua_setfield(lua, -2, "__metatable");
  lua_setmetatable(lua, -2);
}

bool reveal(lua_State* lua, int index) {
  if (lua_getmetatable(lua, index) == 0) return false;
  push(lua, Kept::kContents);
  lua_pushvalue(lua, index);
  lua_rawget(lua, -2);
  const bool is_read_only = !lua_isnil(lua, -1);
  if (is_read_only) lua_replace(lua, index);
  lua_pop(lua, is_read_only ? 2 : 3);
  return is_read_only;
}

}  // namespace flywheel::script
