// What a replica says to its primary.

#include "arguments.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/call.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/session.h"
#include "parts.h"

namespace flywheel::replication {
namespace {

std::optional<std::uint64_t> to_offset(std::string_view text) {
  const std::int64_t offset = parse_int64(text).value_or(-1);
  return offset >= 0 ? std::optional<std::uint64_t>(offset) : std::nullopt;
}

// `words` are an offset, and perhaps FACK and another.
void acknowledge(Parts& parts, const Session& session, Arguments words) {
  Replica* const replica = parts.replicas.find(session);
  const std::optional<std::uint64_t> offset = to_offset(words[0]);
  if (replica == nullptr || !offset) return;
  const bool has_synced_offset = words.size() > 2 && equals_ignore_case(words[1], "FACK");
  replica->acknowledge(*offset, has_synced_offset ? to_offset(words[2]) : std::nullopt);
  parts.replicas.refresh_write_bar();
}

// REPLCONF [option value ...]
Status replconf(Call& call) {
  if (call.size() % 2 == 0) return errors::kSyntax;
  Parts& parts = Parts::of(call);
  for (std::size_t index = 1; index < call.size(); index += 2) {
    const std::string_view option = call.arg(index);
    // These two get no reply, whoever sends them.
    if (equals_ignore_case(option, "GETACK")) return Status::ok();
    if (equals_ignore_case(option, "ACK")) {
      acknowledge(parts, call.session(), call.args().subspan(index + 1));
      return Status::ok();
    }
    // A new node on the address of a replica's primary would wipe it.
    if (equals_ignore_case(option, "flywheel-primary-id")) {
      if (parts.is_own_id && parts.is_own_id(call.arg(index + 1))) continue;
      return Error{"WRONGNODE This is not that node of the cluster"};
    }
    FW_TRY(parts.replicas.introduction_of(call.session()).take(option, call.arg(index + 1)));
  }
  call.reply().ok();
  return Status::ok();
}

Status admit(Call& call, std::optional<Replicas::Resumption> resumption) {
  Parts& parts = Parts::of(call);
  if (parts.role.failover()) return Status::failure(refusal("Can't SYNC while failing over"));
  // One that is catching up may have less than the server that asks.
  if (parts.role.is_replica() && (!parts.role.link().is_up() || parts.role.link().is_catching_up())) {
    return Status::failure(refusal("Can't SYNC while not connected with my master"));
  }
  if (!call.session().output.empty()) return Error{"ERR SYNC and PSYNC are invalid with pending output"};
  return parts.replicas.admit(call.session(), resumption);
}

// The primary has stepped down, and asks this replica to take its place.
Status take_over(Parts& parts, std::string_view id) {
  if (!parts.role.is_replica()) {
    // It asks again if the first answer was lost.
    const std::optional<History::Ancestor>& ancestor = parts.history.ancestor();
    return ancestor && ancestor->id == id ? Status::ok() : Error{"ERR PSYNC FAILOVER can't be sent to a master."};
  }
  if (id != parts.history.id()) return Error{"ERR PSYNC FAILOVER replid must match my replid."};
  if (parts.context.engine.settings().cluster_enabled) return Error{"ERR PSYNC FAILOVER not allowed in cluster mode."};
  parts.role.promote();
  return Status::ok();
}

// PSYNC replicationid offset [FAILOVER]
Status psync(Call& call) {
  if (call.session().has(kReplica | kMonitoring)) return Status::ok();
  const std::int64_t next_offset = FW_TRY(to_integer(call.arg(2)));
  if (call.size() > 3 && equals_ignore_case(call.arg(3), "FAILOVER")) FW_TRY(take_over(Parts::of(call), call.arg(1)));
  return admit(call, Replicas::Resumption{.id = call.arg(1), .next_offset = next_offset});
}

// SYNC
Status sync(Call& call) {
  return call.session().has(kReplica | kMonitoring) ? Status::ok() : admit(call, std::nullopt);
}

constexpr CommandSpec kCommands[] = {
    {.name = "psync",
     .arity = -3,
     .flags = kAdmin | kNoScript | kNoMulti,
     .syntax = "replicationid offset [FAILOVER]",
     .summary = "Makes the connection a replica's, from that offset or from a snapshot.",
     .run = psync},
    {.name = "replconf",
     .arity = -1,
     .flags = kAdmin | kNoScript | kLoading | kStale | kAllowBusy,
     .syntax = "[option value [option value ...]]",
     .summary = "Tells a primary what a replica can read, or how much it has applied.",
     .run = replconf},
    {.name = "sync",
     .arity = 1,
     .flags = kAdmin | kNoScript | kNoMulti,
     .summary = "Sends a snapshot, and then every change.",
     .run = sync},
};

}  // namespace

void add_sync_commands(Parts& parts) { parts.context.engine.commands().add("server", kCommands); }

}  // namespace flywheel::replication
