#pragma once

#include "flywheel/engine/call.h"

namespace flywheel {

class Sessions;
class Timekeeper;

class Monitors {
 public:
  Monitors(Sessions& /*sessions*/, const Timekeeper& /*time*/) {}

  bool any() const { return false; }
  // After a command has run, unless it is kAdmin or kSkipMonitor.
  void show(const Call& /*call*/) {}
};

}  // namespace flywheel
