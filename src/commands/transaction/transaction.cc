#include "../families.h"

namespace flywheel {

void add_transaction_commands(CommandTable& /*table*/) {}

}  // namespace flywheel
