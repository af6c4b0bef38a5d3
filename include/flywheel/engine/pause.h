#pragma once

#include <cstdint>
#include <vector>

#include "flywheel/engine/command.h"
#include "flywheel/engine/sessions.h"

namespace flywheel {

// CLIENT PAUSE, and the server's own pauses of writes. While any lasts, nothing expires and nothing is evicted either.
class Pause {
 public:
  enum class Scope : std::uint8_t { kNone, kWrites, kAll };
  enum class Reason : std::uint8_t { kShutdown, kFailover, kMigration, kAppendBehind, kSnapshotBehind, kBacklogBehind };

  explicit Pause(Sessions& sessions) : sessions_(sessions) {}

  Scope scope() const { return scope_; }
  bool active() const { return scope_ != Scope::kNone; }

  // CLIENT PAUSE: one that is already running is never shortened or narrowed. Ending it ends no other.
  void start(Scope scope, std::int64_t ends_ns);
  void end();
  std::int64_t ends_ns() const { return asked_ != Scope::kNone ? ends_ns_ : kNeverNs; }

  // Writes are paused for as long as any reason is set.
  void set(Reason reason, bool on);
  bool has(Reason reason) const { return (reasons_ >> static_cast<unsigned>(reason) & 1) != 0; }

  bool stops(std::uint32_t command_flags) const {
    return scope_ == Scope::kAll || (scope_ == Scope::kWrites && (command_flags & (kWrite | kMayReplicate)) != 0);
  }
  // The session's next request waits for the end.
  void park(Session& session);

 private:
  void refresh();

  Sessions& sessions_;
  Scope scope_ = Scope::kNone;
  Scope asked_ = Scope::kNone;
  unsigned reasons_ = 0;  // A bit for each.
  std::int64_t ends_ns_ = 0;
  std::vector<std::uint64_t> parked_ids_;
};

}  // namespace flywheel
