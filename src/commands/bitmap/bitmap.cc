#include "../families.h"

namespace flywheel {

void add_bitmap_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
