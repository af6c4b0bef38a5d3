#pragma once

#include "flywheel/engine/call.h"

namespace flywheel {

class Sessions;

class Tracking {
 public:
  Tracking(Feed& /*feed*/, Sessions& /*sessions*/, Store& /*store*/, const Settings& /*settings*/) {}

  // After each command of a session that is kTracking.
  void note_command(const Call& /*call*/) {}
  // Whether broadcasts wait to be sent, or the table is past its bound. Asked every turn.
  bool has_work() const { return false; }
  void work(Budget& /*budget*/) {}
};

}  // namespace flywheel
