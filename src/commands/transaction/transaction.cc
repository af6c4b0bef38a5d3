#include "../families.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/dispatcher.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/transactions.h"

namespace flywheel {
namespace {

// MULTI
Status multi(Call& call) {
  if (call.session().has(kInTransaction)) return Error{"ERR MULTI calls can not be nested"};
  call.engine().transactions().begin(call.session());
  call.reply().ok();
  return Status::ok();
}

// EXEC
Status exec(Call& call) {
  Session& session = call.session();
  if (!session.has(kInTransaction)) return Error{"ERR EXEC without MULTI"};
  Transactions& transactions = call.engine().transactions();
  Watches& watches = transactions.watches();
  // It lasts throughout, because whatever ends a transaction is never queued.
  const Transactions::Queue& queue = transactions.queue_of(session);
  if (queue.spoilt) {
    transactions.discard(session);
    return Error{"EXECABORT Transaction discarded because of previous errors."};
  }
  if (watches.is_broken(session) || watches.any_lapsed(session)) {
    call.reply().null_array();
  } else {
    watches.clear(session);
    call.reply().array(queue.requests.size());
    for (const StoredRequest& request : queue.requests) {
      call.engine().dispatcher().run_queued(request, call);
    }
  }
  transactions.discard(session);
  return Status::ok();
}

// DISCARD
Status discard(Call& call) {
  if (!call.session().has(kInTransaction)) return Error{"ERR DISCARD without MULTI"};
  call.engine().transactions().discard(call.session());
  call.reply().ok();
  return Status::ok();
}

// WATCH key [key ...]
Status watch(Call& call) {
  if (call.session().has(kInTransaction)) return Error{"ERR WATCH inside MULTI is not allowed"};
  for (const std::string_view key : call.args().subspan(1)) {
    call.engine().transactions().watches().add(call.session(), key);
  }
  call.reply().ok();
  return Status::ok();
}

// UNWATCH
Status unwatch(Call& call) {
  call.engine().transactions().watches().clear(call.session());
  call.reply().ok();
  return Status::ok();
}

constexpr std::uint32_t kAnyTime = kNoScript | kLoading | kStale;
constexpr std::uint32_t kPrepares = kAnyTime | kFast | kAllowBusy;

constexpr CommandSpec kTransactionCommands[] = {
    {.name = "multi",
     .arity = 1,
     .flags = kPrepares | kUnqueued,
     .summary = "Starts queueing commands, to run them as one step.",
     .run = multi},
    {.name = "exec",
     .arity = 1,
     .flags = kAnyTime | kSkipSlowLog | kUnqueued | kRunsQueue,
     .summary = "Runs the queued commands, unless one was refused or a watched key has changed.",
     .run = exec},
    {.name = "discard",
     .arity = 1,
     .flags = kPrepares | kUnqueued,
     .summary = "Drops the queued commands and the watches.",
     .run = discard},
    {.name = "watch",
     .arity = -2,
     .flags = kPrepares | kUnqueued,
     .keys = {keys_from(1, kRO)},
     .syntax = "key [key ...]",
     .summary = "Makes the next EXEC depend on these keys staying as they are.",
     .run = watch},
    {.name = "unwatch", .arity = 1, .flags = kPrepares, .summary = "Stops watching all keys.", .run = unwatch},
};

}  // namespace

void add_transaction_commands(CommandTable& table) { table.add("transactions", kTransactionCommands); }

}  // namespace flywheel
