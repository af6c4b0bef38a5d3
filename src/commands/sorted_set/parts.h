#pragma once

#include <span>

#include "flywheel/engine/command.h"

// The rows of the family, by the file that has their handlers.
namespace flywheel::sorted_set {

std::span<const CommandSpec> member_commands();
std::span<const CommandSpec> range_commands();
std::span<const CommandSpec> pop_commands();
std::span<const CommandSpec> combining_commands();

}  // namespace flywheel::sorted_set
