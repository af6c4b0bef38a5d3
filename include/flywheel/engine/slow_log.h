#pragma once

#include "flywheel/engine/call.h"

namespace flywheel {

class Sessions;
class Timekeeper;

class SlowLog {
 public:
  SlowLog(Sessions& /*sessions*/, const Timekeeper& /*time*/, const Settings& /*settings*/) {}

  // For a command that took at least `slowlog-log-slower-than`.
  void record(const Call& /*call*/, std::int64_t /*duration_ns*/) {}
};

}  // namespace flywheel
