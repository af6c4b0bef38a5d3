#include "../arguments.h"
#include "../families.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/dispatcher.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/info.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/engine/timekeeper.h"
#include "parts.h"

namespace flywheel {
namespace {

// INFO [section [section ...]]
Status info(Call& call) {
  call.reply().verbatim(call.engine().info().render(call.args().subspan(1)));
  return Status::ok();
}

// TIME
Status unix_time(Call& call) {
  const std::int64_t now_us = call.engine().time().unix_us();
  call.reply().array(2);
  call.reply().bulk(NumberText(now_us / 1'000'000));
  call.reply().bulk(NumberText(now_us % 1'000'000));
  return Status::ok();
}

// SHUTDOWN [NOSAVE | SAVE] [NOW] [FORCE] [ABORT]
Status shut_down(Call& call) {
  bool save = false;
  bool no_save = false;
  bool now = false;
  bool force = false;
  bool abort = false;
  for (OptionReader options(call, 1); !options.done();) {
    if (options.take("SAVE")) {
      save = true;
    } else if (options.take("NOSAVE")) {
      no_save = true;
    } else if (options.take("NOW")) {
      now = true;
    } else if (options.take("FORCE")) {
      force = true;
    } else if (options.take("ABORT")) {
      abort = true;
    } else {
      return errors::kSyntax;
    }
  }
  if ((save && no_save) || (abort && (save || no_save || now || force))) return errors::kSyntax;
  if (abort) return Error{"ERR No shutdown in progress."};
  if (!no_save) FW_TRY(call.engine().dispatcher().check_not_busy());
  if (save && !force) return Error{"ERR SHUTDOWN SAVE would lose the data: this version cannot write snapshots"};
  Engine& engine = call.engine();
  engine.host().log().notice("Client " + std::string(call.session().peer_address) + " asked for a shutdown");
  engine.host().shut_down();
  // Success has no reply: clients wait for the connection to close.
  engine.sessions().close_after_reply(call.session());
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "info",
     .arity = -1,
     .flags = kLoading | kStale,
     .acl = kAclDangerous,
     .tips = "nondeterministic_output request_policy:all_shards response_policy:special",
     .syntax = "[section [section ...]]",
     .summary = "Reports the server's state and counters.",
     .run = info},
    {.name = "shutdown",
     .arity = -1,
     .flags = kAdmin | kNoScript | kLoading | kStale | kNoMulti | kAllowBusy,
     .syntax = "[NOSAVE | SAVE] [NOW] [FORCE] [ABORT]",
     .summary = "Stops the server.",
     .run = shut_down},
    {.name = "time",
     .arity = 1,
     .flags = kLoading | kStale | kFast,
     .tips = "nondeterministic_output",
     .summary = "Gives the Unix time in seconds and microseconds.",
     .run = unix_time},
};

}  // namespace

void add_server_commands(Engine& engine) {
  CommandTable& table = engine.commands();
  table.add("server", kCommands);
  add_database_commands(table);
  add_debug_commands(table);
  add_introspection_commands(table);
  add_lolwut_command(table);
  add_memory_commands(table);
  add_traffic_commands(table);
  add_standalone_commands(engine);
  add_info_sections(engine);
}

}  // namespace flywheel
