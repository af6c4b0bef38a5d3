#include "../families.h"

namespace flywheel {

void add_tracking_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
