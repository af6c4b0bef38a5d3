#include "publisher.h"

#include <fmt/core.h>

#include <utility>

#include "figure_texts.h"
#include "flywheel/commands/arguments.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/host.h"
#include "flywheel/engine/housekeeping.h"
#include "flywheel/engine/server_state.h"
#include "flywheel/engine/timekeeper.h"
#include "parts.h"

namespace flywheel::observe {
namespace {

constexpr std::int64_t kUnreadyAfterNs = kNsPerSecond;

const Publisher& publisher_of(const Call& call) { return *call.engine().state().attached<Parts>().publisher; }

// FLYWHEEL STATS
Status reply_stats(Call& call) {
  call.reply().bulk(publisher_of(call).present_stats());
  return Status::ok();
}

// FLYWHEEL HISTORY [since-unix-ms]
Status reply_history(Call& call) {
  if (call.size() > 3) return errors::kSyntax;
  std::int64_t since_unix_ms = 0;
  if (call.size() == 3) since_unix_ms = FW_TRY(to_non_negative(call.arg(2)));
  call.reply().bulk(publisher_of(call).history(since_unix_ms));
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "flywheel|stats",
     .arity = 2,
     .flags = kLoading | kStale,
     .acl = kAclDangerous,
     .tips = "nondeterministic_output",
     .summary = "Gives the node's main figures and its state, as JSON.",
     .run = reply_stats},
    {.name = "flywheel|history",
     .arity = -2,
     .flags = kLoading | kStale,
     .acl = kAclDangerous,
     .tips = "nondeterministic_output",
     .syntax = "[since-unix-ms]",
     .summary = "Gives the main figures of the last 15 minutes, as JSON.",
     .run = reply_history},
};

}  // namespace

Publisher::Publisher(Parts& parts)
    : engine_(parts.engine),
      clock_(engine_.host().clock()),
      gatherer_(parts),
      timeline_(engine_.time().now_ns(), engine_.time().unix_us() / 1000),
      copy_{std::make_shared<Figures>(), std::make_shared<CommandFigures>()} {
  engine_.commands().add("server", kCommands);
  add_info_fields(engine_.info(), gatherer_);
  engine_.housekeeping().every_tick([this] { tick(); });
  engine_.on_reset_stats([this] { reset(); });
}

void Publisher::watch_process(std::function<std::int64_t()> engine_cpu_us) {
  gatherer_.watch_process(std::move(engine_cpu_us));
  timeline_.rebase({.engine_cpu_us = -gatherer_.engine_cpu_us()});  // What starting took belongs to no interval.
}

const Board& Publisher::board() {
  has_readers_ = true;
  if (ticked_ns_ != 0) publish(gatherer_.gather(), true);  // The subsystems have started.
  return *this;
}

void Publisher::start_turn() { turn_started_ns_.store(engine_.time().now_ns(), std::memory_order_relaxed); }

void Publisher::end_turn(bool is_nested) {
  if (is_nested) {
    refuses_clients_.store(true, std::memory_order_relaxed);
    if (engine_.time().now_ns() - ticked_ns_ >= Housekeeping::kTickNs) tick();
    return;
  }
  gatherer_.note_turn(engine_.time().read() - turn_started_ns_.load(std::memory_order_relaxed));
  turn_started_ns_.store(kNeverNs, std::memory_order_relaxed);
  refuses_clients_.store(false, std::memory_order_relaxed);
}

void Publisher::tick() {
  ticked_ns_ = engine_.time().now_ns();
  const bool takes_sample = timeline_.is_due(engine_.time().unix_us() / 1000);
  if (!takes_sample && !has_readers_) return;
  Figures figures = gatherer_.gather();
  if (takes_sample) timeline_.record(ticked_ns_, figures);
  if (has_readers_) publish(std::move(figures), takes_sample);
}

void Publisher::publish(Figures figures, bool refreshes_all) {
  const auto activity = [](const Figures& of) {
    return std::pair(of.totals.stats.total_commands_processed, of.totals.stats.total_error_replies);
  };
  Copy fresh = {.commands = copy_.commands};
  if (std::exchange(was_reset_, false)) {
    fresh.commands = std::make_shared<CommandFigures>(gatherer_.gather_commands({}));
  } else if (refreshes_all || activity(figures) != activity(*copy_.figures)) {
    fresh.commands = std::make_shared<CommandFigures>(gatherer_.gather_commands(*copy_.commands));
  }
  fresh.figures = std::make_shared<Figures>(std::move(figures));
  const std::scoped_lock lock(mutex_);
  std::swap(copy_, fresh);
}

void Publisher::reset() {
  Totals fall = gatherer_.gather().totals;
  fall.engine_cpu_us = 0;
  timeline_.rebase(fall);
  gatherer_.reset();
  was_reset_ = true;
}

Recent Publisher::recent() const { return timeline_.recent(engine_.time().now_ns(), gatherer_.gather().totals); }

std::string Publisher::present_stats() const {
  const Figures figures = gatherer_.gather();
  return stats_json(figures, health_of(figures), timeline_.newest());
}

Publisher::Copy Publisher::copy() const {
  const std::scoped_lock lock(mutex_);
  return copy_;
}

Figures Publisher::with_present_cpu(const Figures& figures) const {
  Figures present = figures;
  present.totals.engine_cpu_us = gatherer_.engine_cpu_us();
  return present;
}

Board::Health Publisher::health_of(const Figures& figures) const {
  // In this order, so that a reader that is itself held up does not blame the engine.
  const std::int64_t now_ns = clock_.monotonic_ns();
  const std::int64_t held_ns = std::max<std::int64_t>(now_ns - turn_started_ns_, 0);
  const bool refuses = refuses_clients_ && held_ns > 0;
  Health health = {.reason = std::string(figures.why_not_ready)};
  if (refuses || held_ns >= kStallNs) health.engine_busy_ms = held_ns / kNsPerMs;
  if (refuses || held_ns >= kUnreadyAfterNs) {
    health.reason = fmt::format("it is busy: a script or command has held the engine for {} ms", health.engine_busy_ms);
  }
  health.is_ready = health.reason.empty();
  return health;
}

Board::Health Publisher::health() const { return health_of(*copy().figures); }

std::string Publisher::metrics() const {
  const Copy taken = copy();
  return metrics_text(with_present_cpu(*taken.figures), *taken.commands, health_of(*taken.figures));
}

std::string Publisher::stats() const {
  const Figures figures = with_present_cpu(*copy().figures);
  return stats_json(figures, health_of(figures), timeline_.newest());
}

std::string Publisher::history(std::int64_t since_unix_ms) const {
  return history_json(timeline_.samples_after(since_unix_ms));
}

}  // namespace flywheel::observe
