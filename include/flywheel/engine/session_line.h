#pragma once

#include <string>

namespace flywheel {

class Engine;
struct Command;
struct Session;

// The session as CLIENT LIST shows it, without a line break. `command` is its present or last one, and may be null.
std::string session_line(Engine& engine, const Session& session, const Command* command);

}  // namespace flywheel
