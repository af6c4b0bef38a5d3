#include "../families.h"

namespace flywheel {

void add_hyperloglog_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
