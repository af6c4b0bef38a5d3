#pragma once

#include <cstdint>
#include <vector>

#include "flywheel/engine/command.h"
#include "flywheel/engine/sessions.h"

namespace flywheel {

// CLIENT PAUSE. While it lasts, nothing expires and nothing is evicted either.
class Pause {
 public:
  enum class Scope : std::uint8_t { kNone, kWrites, kAll };

  explicit Pause(Sessions& sessions) : sessions_(sessions) {}

  Scope scope() const { return scope_; }
  bool active() const { return scope_ != Scope::kNone; }
  std::int64_t ends_ns() const { return ends_ns_; }

  // A pause that is already running is never shortened or narrowed.
  void start(Scope scope, std::int64_t ends_ns);
  void end();

  bool stops(std::uint32_t command_flags) const {
    return scope_ == Scope::kAll || (scope_ == Scope::kWrites && (command_flags & (kWrite | kMayReplicate)) != 0);
  }
  // The session's next request waits for the end.
  void park(Session& session);

 private:
  Sessions& sessions_;
  Scope scope_ = Scope::kNone;
  std::int64_t ends_ns_ = 0;
  std::vector<std::uint64_t> parked_ids_;
};

}  // namespace flywheel
