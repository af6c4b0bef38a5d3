#pragma once

#include <cstdint>

#include "flywheel/engine/call.h"

namespace flywheel {

class CommandTable;

// These two announce and replicate what they do. A deadline that has passed deletes the key.
void change_deadline(Call& call, const Key& key, const Entry& entry, std::int64_t deadline_ms);
// Returns whether there was one.
bool remove_deadline(Call& call, const Key& key, const Entry& entry);

void add_deadline_commands(CommandTable& table);

}  // namespace flywheel
