#pragma once

#include <span>
#include <string>

#include "flywheel/base/result.h"

namespace flywheel {

// Runs a server with this command line until it is told to stop. Fails if it cannot start.
Status run_server(std::span<const std::string> command_line);

}  // namespace flywheel
