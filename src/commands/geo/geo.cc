#include "../families.h"

namespace flywheel {

void add_geo_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
