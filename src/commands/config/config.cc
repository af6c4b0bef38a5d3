#include "../families.h"

namespace flywheel {

void add_config_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
