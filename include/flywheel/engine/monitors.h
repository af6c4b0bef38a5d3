#pragma once

#include <vector>

#include "flywheel/engine/call.h"

namespace flywheel {

class Sessions;
class Timekeeper;

// The sessions that are shown every command. Each stays one until it is reset or ends.
class Monitors {
 public:
  Monitors(Sessions& sessions, const Timekeeper& time);

  // Requires that it is not kMonitoring yet.
  void add(Session& session);
  bool any() const { return !monitors_.empty(); }
  // After a command has run, unless it is kAdmin or kSkipMonitor.
  void show(const Call& call);

 private:
  Sessions& sessions_;
  const Timekeeper& time_;
  std::vector<Session*> monitors_;
};

}  // namespace flywheel
