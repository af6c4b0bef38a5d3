#pragma once

#include <string_view>

#include "flywheel/engine/call.h"

// What the files of the connection family share.
namespace flywheel {

class CommandTable;

// Of nearly every subcommand of CLIENT.
inline constexpr std::uint32_t kClientFlags = kNoScript | kLoading | kStale;

void add_client_commands(CommandTable& table);
void add_client_list_commands(CommandTable& table);

// A name must stay one word of a line of CLIENT LIST.
Status check_client_name(std::string_view name);
// For the commands that switch replies back on, and are themselves answered.
void resume_replies(Call& call);

}  // namespace flywheel
