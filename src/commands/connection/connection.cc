#include "../families.h"

namespace flywheel {

void add_connection_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
