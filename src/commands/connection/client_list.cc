// CLIENT LIST, INFO and KILL: looking at connections, and ending them.

#include <fmt/core.h>

#include <iterator>
#include <optional>
#include <string>

#include "../arguments.h"
#include "../quoting_errors.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/pubsub.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/engine/timekeeper.h"
#include "flywheel/engine/tracking.h"
#include "flywheel/engine/transactions.h"
#include "parts.h"

namespace flywheel {
namespace {

enum class ClientType : std::uint8_t { kNormal, kPubSub, kReplica, kPrimary };

Result<ClientType> to_client_type(std::string_view name) {
  if (equals_ignore_case(name, "normal")) return ClientType::kNormal;
  if (equals_ignore_case(name, "pubsub")) return ClientType::kPubSub;
  if (equals_ignore_case(name, "replica") || equals_ignore_case(name, "slave")) return ClientType::kReplica;
  if (equals_ignore_case(name, "master") || equals_ignore_case(name, "primary")) return ClientType::kPrimary;
  return errors::joined({"ERR Unknown client type '", errors::as_c_string(name), "'"});
}

ClientType type_of(const Session& session) {
  return session.has(kSubscribed) ? ClientType::kPubSub : ClientType::kNormal;
}

std::int64_t seconds_since(Engine& engine, std::int64_t then_ns) {
  return (engine.time().now_ns() - then_ns) / kNsPerSecond;
}

std::string flags_of(Engine& engine, const Session& session) {
  const Tracking::Client* const tracked = engine.tracking().find(session);
  const std::pair<char, bool> letters[] = {
      {'O', session.has(kMonitoring)},
      {'P', session.has(kSubscribed)},
      {'x', session.has(kInTransaction)},
      {'b', session.has(kBlocked | kPaused | kHeld)},
      {'t', tracked != nullptr},
      {'R', tracked != nullptr && tracked->redirect_broken},
      {'B', tracked != nullptr && tracked->options.mode == Tracking::Mode::kBroadcast},
      {'d', engine.transactions().watches().is_broken(session)},
      {'c', session.has(kClosingAfterReply)},
      {'U', session.has(kUnixSocket)},
      {'e', session.has(kNoEvict)},
      {'T', session.has(kNoTouch)},
  };
  std::string flags;
  for (const auto& [letter, is_set] : letters) {
    if (is_set) flags += letter;
  }
  return flags.empty() ? "N" : flags;
}

// redis-py converts a fixed set of these fields to integers, so the ones for Redis's own buffers are here too: a client
// has no fixed reply buffer (rbs, rbp, obl) and no copy of its arguments (argv-mem), and its output is one list (oll).
void describe(const Call& call, const Session& session, std::string& text) {
  Engine& engine = call.engine();
  const auto subscriptions = [&](PubSub::Kind kind) { return engine.pubsub().subscription_count(session, kind); };
  Transactions& transactions = engine.transactions();
  const Command* const command = &session == &call.session() ? &call.command() : session.last_command;
  const std::size_t waiting_bytes = session.input.view().size();
  const std::size_t queued_bytes = transactions.queued_bytes(session);
  const auto out = std::back_inserter(text);
  fmt::format_to(out, "id={} addr={} laddr={} fd={} name={} age={} idle={} flags={} db={} ", session.id,
                 session.peer_address, session.local_address, session.descriptor, session.name,
                 seconds_since(engine, session.opened_ns), seconds_since(engine, session.active_ns),
                 flags_of(engine, session), session.database);
  fmt::format_to(out, "sub={} psub={} ssub={} multi={} watch={} ", subscriptions(PubSub::Kind::kChannel),
                 subscriptions(PubSub::Kind::kPattern), subscriptions(PubSub::Kind::kShardChannel),
                 transactions.queued_count(session), transactions.watches().key_count(session));
  fmt::format_to(out, "qbuf={} qbuf-free={} argv-mem=0 multi-mem={} rbs=0 rbp=0 obl=0 oll={} omem={} tot-mem={} ",
                 waiting_bytes, session.input.capacity() - waiting_bytes, queued_bytes, session.output.empty() ? 0 : 1,
                 session.output.size(),
                 sizeof(Session) + session.input.capacity() + queued_bytes + session.output.size());
  fmt::format_to(out, "events={} cmd={} user={} redir={} resp={} lib-name={} lib-ver={} ",
                 session.output.empty() ? "r" : "rw", command != nullptr ? command->spec.name : "NULL", kDefaultUser,
                 engine.tracking().redirect_of(session), static_cast<int>(session.protocol), session.library_name,
                 session.library_version);
  fmt::format_to(out, "tot-net-in={} tot-net-out={} tot-cmds={}\n", session.bytes_in, session.bytes_out,
                 session.commands);
}

// CLIENT INFO
Status client_info(Call& call) {
  std::string text;
  describe(call, call.session(), text);
  call.reply().verbatim(text);
  return Status::ok();
}

// CLIENT LIST [TYPE type | ID id [id ...]]
Status client_list(Call& call) {
  Sessions& sessions = call.engine().sessions();
  OptionReader options(call, 2);
  std::string text;
  if (options.take("ID", 1)) {
    while (!options.done()) {
      const std::int64_t id = FW_TRY(to_integer(options.next(), Error{"ERR Invalid client ID"}));
      const Session* const session = sessions.find(static_cast<std::uint64_t>(id));
      if (session != nullptr && !session->has(kClosing)) describe(call, *session, text);
    }
  } else {
    std::optional<ClientType> type;
    if (options.remaining() == 2 && options.take("TYPE")) type = FW_TRY(to_client_type(options.next()));
    if (!options.done()) return errors::kSyntax;
    for (const auto& [id, session] : sessions.all()) {
      if (!session.has(kClosing) && (!type || type_of(session) == *type)) describe(call, session, text);
    }
  }
  call.reply().verbatim(text);
  return Status::ok();
}

// A client is killed if it matches all that is given.
struct KillFilter {
  std::optional<std::uint64_t> id;
  std::optional<ClientType> type;
  std::optional<std::string_view> peer_address;
  std::optional<std::string_view> local_address;
  std::int64_t least_age_seconds = 0;
  bool skips_caller = true;

  bool matches(const Call& call, const Session& session) const {
    return (!id || session.id == *id) && (!type || type_of(session) == *type) &&
           (!peer_address || session.peer_address == *peer_address) &&
           (!local_address || session.local_address == *local_address) &&
           seconds_since(call.engine(), session.opened_ns) >= least_age_seconds &&
           !(skips_caller && &session == &call.session());
  }
};

Result<KillFilter> read_kill_filter(const Call& call) {
  KillFilter filter;
  for (OptionReader options(call, 2); !options.done();) {
    if (options.take("ID", 1)) {
      filter.id =
          FW_TRY(to_integer_between(options.next(), 1, kInt64Max, Error{"ERR client-id should be greater than 0"}));
    } else if (options.take("MAXAGE", 1)) {
      filter.least_age_seconds =
          FW_TRY(to_integer(options.next(), Error{"ERR maxage is not an integer or out of range"}));
      if (filter.least_age_seconds <= 0) return Error{"ERR maxage should be greater than 0"};
    } else if (options.take("TYPE", 1)) {
      filter.type = FW_TRY(to_client_type(options.next()));
    } else if (options.take("ADDR", 1)) {
      filter.peer_address = options.next();
    } else if (options.take("LADDR", 1)) {
      filter.local_address = options.next();
    } else if (options.take("USER", 1)) {
      const std::string_view user = options.next();
      if (user != kDefaultUser) return errors::joined({"ERR No such user '", errors::as_c_string(user), "'"});
    } else if (options.take("SKIPME", 1)) {
      filter.skips_caller = options.take("yes");
      if (!filter.skips_caller && !options.take("no")) return errors::kSyntax;
    } else {
      return errors::kSyntax;
    }
  }
  return filter;
}

std::size_t kill_matching(const Call& call, const KillFilter& filter) {
  Sessions& sessions = call.engine().sessions();
  std::size_t killed = 0;
  for (auto& [id, session] : sessions.all()) {
    if (session.has(kClosing) || !filter.matches(call, session)) continue;
    ++killed;
    if (&session == &call.session()) {
      sessions.close_after_reply(session);
    } else {
      sessions.close(session);
      sessions.reset(session);  // From now on it takes no message and no item.
    }
  }
  return killed;
}

// CLIENT KILL <address | filter value [filter value ...]>
Status client_kill(Call& call) {
  if (call.size() > 3) {
    call.reply().integer(kill_matching(call, FW_TRY(read_kill_filter(call))));
    return Status::ok();
  }
  if (kill_matching(call, {.peer_address = call.arg(2), .skips_caller = false}) == 0)
    return Error{"ERR No such client"};
  call.reply().ok();
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "client|info",
     .arity = 2,
     .flags = kClientFlags,
     .acl = kAclConnection,
     .tips = "nondeterministic_output",
     .summary = "Describes this connection.",
     .run = client_info},
    {.name = "client|kill",
     .arity = -3,
     .flags = kAdmin | kClientFlags,
     .acl = kAclConnection,
     .syntax = "<address | <ID client-id | TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | USER username | "
               "ADDR address | LADDR address | SKIPME <YES | NO> | MAXAGE seconds> ...>",
     .summary = "Closes the connections that match every filter.",
     .run = client_kill},
    {.name = "client|list",
     .arity = -2,
     .flags = kAdmin | kClientFlags,
     .acl = kAclConnection,
     .tips = "nondeterministic_output",
     .syntax = "[TYPE <NORMAL | MASTER | REPLICA | PUBSUB> | ID client-id [client-id ...]]",
     .summary = "Describes the open connections, a line each.",
     .run = client_list},
};

}  // namespace

void add_client_list_commands(CommandTable& table) { table.add("connection", kCommands); }

}  // namespace flywheel
