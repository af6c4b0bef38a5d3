#pragma once

namespace flywheel {

class Engine;

// Gives the engine every family of commands of this layer.
void install_commands(Engine& engine);

}  // namespace flywheel
