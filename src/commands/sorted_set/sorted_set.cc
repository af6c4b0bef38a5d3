#include "../families.h"
#include "flywheel/engine/command_table.h"
#include "parts.h"

namespace flywheel {

void add_sorted_set_commands(CommandTable& table) {
  using namespace sorted_set;
  for (const auto rows : {member_commands(), range_commands(), pop_commands(), combining_commands()}) {
    table.add("sorted-set", rows);
  }
}

}  // namespace flywheel
