#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "flywheel/engine/command_table.h"
#include "flywheel/protocol/reply.h"

// A table row, in the forms that COMMAND gives.
namespace flywheel {

// Without the '@', in Redis's order.
std::vector<std::string_view> acl_categories_of(const Command& command);
std::span<const KeySpec> key_specs_of(const Command& command);

void write_key_flags(Reply& reply, std::uint16_t flags);
// An item of COMMAND INFO.
void write_command_info(Reply& reply, const Command& command);
// A name and its map, as in COMMAND DOCS.
void write_command_docs(Reply& reply, const Command& command);

// Sends the words as a set of simple strings.
void write_words(Reply& reply, const std::vector<std::string_view>& words);

}  // namespace flywheel
