#pragma once

#include "flywheel/engine/command_table.h"

namespace flywheel {

// The parts of the generic family, beside deadlines.h.
void add_key_listing_commands(CommandTable& table);
void add_object_commands(CommandTable& table);

}  // namespace flywheel
