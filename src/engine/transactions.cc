#include "flywheel/engine/transactions.h"

#include "flywheel/engine/command_table.h"
#include "flywheel/engine/sessions.h"

namespace flywheel {

Transactions::Transactions(Feed& feed, Sessions& sessions, Databases& databases)
    : memory_(sessions.memory()), watches_(feed, databases, memory_) {
  sessions.on_reset([this](Session& session) { discard(session); });
}

void Transactions::begin(Session& session) {
  queues_.try_emplace(session.id, Queue{.requests = std::pmr::vector<StoredRequest>(&memory_)});
  session.set(kInTransaction);
}

void Transactions::discard(Session& session) {
  queues_.erase(session.id);
  session.set(kInTransaction, false);
  watches_.clear(session);
}

void Transactions::queue(Session& session, const Request& request) {
  Queue& queue = queues_.at(session.id);
  if (queue.spoilt || watches_.is_broken(session)) return;
  queue.bytes += queue.requests.emplace_back(*request.command, request.arguments, memory_).memory_bytes();
  queue.flags |= request.command->spec.flags;
}

std::int64_t Transactions::queued_count(const Session& session) const {
  return session.has(kInTransaction) ? std::ssize(queue_of(session).requests) : -1;
}

}  // namespace flywheel
