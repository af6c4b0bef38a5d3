#include "../families.h"

namespace flywheel {

void add_list_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
