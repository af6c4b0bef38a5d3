#pragma once

#include "lua.h"

namespace flywheel::script {

// Gives a new Vm the libraries that scripts may use, in forms that cannot reach outside, be changed, or outlast an
// interruption. From then on the state's own globals are a read-only face of Kept::kGlobals.
void open_sandbox(lua_State* lua);

}  // namespace flywheel::script
