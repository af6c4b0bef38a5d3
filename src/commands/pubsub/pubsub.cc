#include "../families.h"

namespace flywheel {

void add_pubsub_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
