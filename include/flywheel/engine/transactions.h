#pragma once

#include "flywheel/engine/call.h"

namespace flywheel {

class Databases;
class Sessions;

class Transactions {
 public:
  Transactions(Feed& /*feed*/, Sessions& /*sessions*/, Databases& /*databases*/, const Settings& /*settings*/) {}

  // The dispatcher calls these for a session that is kInTransaction.
  void queue(Session& /*session*/, const Request& /*request*/) {}
  // A request was refused, so EXEC will fail.
  void spoil(Session& /*session*/) {}
  void discard(Session& /*session*/) {}
  std::uint32_t queued_flags(const Session& /*session*/) const { return 0; }
};

}  // namespace flywheel
