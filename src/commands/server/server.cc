#include "../families.h"

namespace flywheel {

void add_server_commands(Engine& /*engine*/) {}

}  // namespace flywheel
