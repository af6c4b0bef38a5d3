#pragma once

#include "flywheel/base/result.h"
#include "flywheel/protocol/parser.h"

namespace flywheel {

class Engine;
struct Command;
struct Session;

// The users, and what each may do.
class Acl {
 public:
  explicit Acl(Engine& engine) : engine_(engine) {}

  // Makes the users that the configuration gives. Requires that every command has been added.
  Status start();

  // Whether the session's user may run the request; if not, the NOPERM error. It logs and counts nothing.
  // Requires the right arity.
  Status permits(const Session& session, const Command& command, Arguments arguments) const;

 private:
  Engine& engine_;
};

}  // namespace flywheel
