#pragma once

#include <cstdint>
#include <vector>

#include "flywheel/engine/command_table.h"

namespace flywheel {

struct RequestKey {
  std::size_t index;
  std::uint16_t flags;  // KeyFlags.
};

// The keys that a request names, with what it does to each: those of the row's specifications, and then what only the
// options reveal. Gives none if a count among the arguments is wrong. Requires the right arity.
std::vector<RequestKey> keys_of_request(const Command& command, Arguments arguments);

}  // namespace flywheel
