#include "../families.h"

namespace flywheel {

void add_string_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
