#include "../families.h"

namespace flywheel {

void add_stream_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
