#pragma once

#include "flywheel/engine/command_table.h"

namespace flywheel {

// The parts of the string family.
void add_string_setting_commands(CommandTable& table);
void add_string_comparison_commands(CommandTable& table);
void add_counter_commands(CommandTable& table);
void add_lcs_command(CommandTable& table);

}  // namespace flywheel
