#include "lua.h"

#include <cstdlib>

namespace flywheel::script {

void raise(lua_State* lua, std::string_view message) {
  luaL_where(lua, 1);
  push_string(lua, message);
  lua_concat(lua, 2);
  lua_error(lua);
  std::abort();
}

}  // namespace flywheel::script
