#include "../families.h"

namespace flywheel {

void add_set_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
