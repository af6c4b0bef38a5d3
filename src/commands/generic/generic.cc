#include "../families.h"

namespace flywheel {

void add_generic_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
