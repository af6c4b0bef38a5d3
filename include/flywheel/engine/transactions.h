#pragma once

#include <cstddef>
#include <cstdint>
#include <memory_resource>
#include <unordered_map>
#include <vector>

#include "flywheel/engine/call.h"
#include "flywheel/engine/stored_request.h"
#include "flywheel/engine/watches.h"

namespace flywheel {

class Databases;
class Sessions;

// What sessions have queued since MULTI. A session has a queue exactly while it is kInTransaction.
class Transactions {
 public:
  // A queue that can no longer run takes no more requests.
  struct Queue {
    std::pmr::vector<StoredRequest> requests;
    std::size_t bytes = 0;    // They count towards `client-query-buffer-limit`.
    std::uint32_t flags = 0;  // Of all its commands.
    bool spoilt = false;
  };

  Transactions(Feed& feed, Sessions& sessions, Databases& databases);

  Watches& watches() { return watches_; }
  void begin(Session& session);
  // Ends the session's transaction, if it has one, and its watches.
  void discard(Session& session);

  // These require a session that is kInTransaction.
  const Queue& queue_of(const Session& session) const { return queues_.at(session.id); }
  std::uint32_t queued_flags(const Session& session) const { return queue_of(session).flags; }
  void queue(Session& session, const Request& request);
  // A request was refused, so EXEC will fail.
  void spoil(Session& session) { queues_.at(session.id).spoilt = true; }

  // `multi` (-1 outside a transaction) and `multi-mem` of CLIENT LIST.
  std::int64_t queued_count(const Session& session) const;
  std::size_t queued_bytes(const Session& session) const {
    return session.has(kInTransaction) ? queue_of(session).bytes : 0;
  }

 private:
  std::pmr::memory_resource& memory_;
  Watches watches_;
  std::pmr::unordered_map<std::uint64_t, Queue> queues_{&memory_};
};

}  // namespace flywheel
