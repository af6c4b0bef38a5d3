#include <algorithm>

#include "../arguments.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/host.h"
#include "flywheel/engine/housekeeping.h"
#include "parts.h"

namespace flywheel {
namespace {

// DEBUG SLEEP seconds
Status sleep_seconds(Call& call) {
  constexpr double kLongestSeconds = 1e9;
  const double seconds = std::clamp(FW_TRY(to_double(call.arg(2))), 0.0, kLongestSeconds);
  call.engine().host().clock().sleep_us(static_cast<std::int64_t>(seconds * 1e6));
  call.reply().ok();
  return Status::ok();
}

// DEBUG SET-ACTIVE-EXPIRE <0 | 1>
Status set_active_expire(Call& call) {
  const std::int64_t on = FW_TRY(to_integer(call.arg(2)));
  call.engine().housekeeping().set_active_expiry(on != 0);
  call.reply().ok();
  return Status::ok();
}

constexpr std::uint32_t kFlags = kAdmin | kNoScript | kLoading | kStale | kDebugOnly;

constexpr CommandSpec kCommands[] = {
    {.name = "debug",
     .arity = -2,
     .flags = kFlags,
     .summary = "Aids for tests; off unless enable-debug-command allows it."},
    {.name = "debug|help", .arity = 2, .flags = kFlags, .summary = "Lists the subcommands.", .run = reply_help},
    {.name = "debug|set-active-expire",
     .arity = 3,
     .flags = kFlags,
     .syntax = "enabled",
     .summary = "With 0, keys and fields expire only when they are looked up; 1 ends that.",
     .run = set_active_expire},
    {.name = "debug|sleep",
     .arity = 3,
     .flags = kFlags,
     .syntax = "seconds",
     .summary = "Stops the whole server for a while.",
     .run = sleep_seconds},
};

}  // namespace

void add_debug_commands(CommandTable& table) { table.add("server", kCommands); }

}  // namespace flywheel
