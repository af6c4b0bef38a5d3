#include "../families.h"

namespace flywheel {

void add_sorted_set_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
