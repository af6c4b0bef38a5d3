#pragma once

#include "flywheel/engine/command_table.h"
#include "open_hash.h"

// The parts of the hash family. hash.cc holds the commands that change fields, and adds the others.
namespace flywheel {

void add_hash_reading_commands(CommandTable& table);
void add_hash_deadline_commands(CommandTable& table);

// The field's value, or null.
inline void reply_value(Reply& reply, const Hash::Field& field) {
  if (field) {
    reply.bulk(field.value());
  } else {
    reply.null();
  }
}

}  // namespace flywheel
