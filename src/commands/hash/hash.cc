#include "../families.h"

namespace flywheel {

void add_hash_commands(CommandTable& /*table*/) {}

void expire_hash_fields(const Db& /*db*/, const Key& /*key*/, const Entry& /*entry*/, Budget& /*budget*/) {}

}  // namespace flywheel
