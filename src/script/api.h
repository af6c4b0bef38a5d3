#pragma once

#include "lua.h"
#include "runner.h"

namespace flywheel::script {

// Gives a Vm the table that scripts know as `redis` and as `server`.
void open_api(lua_State* lua, Runner& runner, ScriptKind kind);

// Pushes a table with the part of that which a library may use while it is loaded: the log and the version.
void push_basic_api(lua_State* lua, Runner& runner);
// Pops an API table and sets it, read-only, under both its names in the table below it.
void publish_api(lua_State* lua);

}  // namespace flywheel::script
