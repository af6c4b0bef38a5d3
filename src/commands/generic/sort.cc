#include "../families.h"

namespace flywheel {

void add_sort_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
