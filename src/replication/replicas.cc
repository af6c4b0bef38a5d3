#include "replicas.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "flywheel/base/bytes.h"
#include "flywheel/engine/databases.h"
#include "flywheel/engine/pause.h"
#include "flywheel/engine/server_state.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/persist/persistence.h"

namespace flywheel::replication {
namespace {

// Without a fork a second snapshot costs little, so only replicas that arrive together are waited for.
constexpr std::int64_t kGatheringNs = 50 * kNsPerMs;
constexpr std::size_t kUsualWindowBytes = 256 * kKiB;
constexpr std::size_t kWidestWindowBytes = 8 * kMiB;
// For how long the backlog's disk may fail or lag before the replica that needs it is given up.
constexpr std::int64_t kDiskPatienceNs = kNsPerSecond;

}  // namespace

Replicas::Replicas(Context& context, History& history, Producer& producer)
    : context_(context), history_(history), producer_(producer), followed_ns_(context.now_ns()) {
  history.on_break([this] { drop_all("the history that it follows has changed"); });
}

Replica* Replicas::find(const Session& session) {
  const auto found = std::ranges::find(replicas_, &session, [](const Replica& replica) { return &replica.session(); });
  return found != replicas_.end() ? &*found : nullptr;
}

Introduction& Replicas::introduction_of(const Session& session) { return introductions_[session.id]; }

std::size_t Replicas::count(FunctionRef<bool(const Replica&)> matches) const {
  return std::ranges::count_if(replicas_,
                               [&](const Replica& replica) { return replica.follows() && matches(replica); });
}

std::size_t Replicas::count() const { return std::ranges::count_if(replicas_, &Replica::follows); }

std::size_t Replicas::count_good() const {
  return count([this](const Replica& replica) {
    return replica.acknowledged() && replica.lag_seconds() <= context_.options.max_lag_seconds;
  });
}

std::vector<const Transfer*> Replicas::transfers() const {
  std::vector<const Transfer*> alive;
  for (const std::weak_ptr<Transfer>& transfer : transfers_) {
    if (!transfer.expired()) alive.push_back(transfer.lock().get());
  }
  return alive;
}

// A replica may empty itself when a snapshot begins, so one that is sure to fail must not begin.
Status Replicas::check_dialect(const SnapshotForm& form) const {
  if (form.refuses_bloom_filters && context_.persistence.snapshots().has_met_bloom_filter()) {
    return Error{kHasBloomFilters};
  }
  const auto has_field_deadlines = [](const Keyspace* keyspace) { return keyspace->size_with_alarm() > 0; };
  if (form.functions_only || form.dialect.field_deadlines != RdbDialect::FieldDeadlines::kRefused ||
      std::ranges::none_of(context_.engine.databases().dataset().all(), has_field_deadlines)) {
    return Status::ok();
  }
  return Error{"The data has hash fields with a TTL, which only Flywheel, Redis 8 and Valkey 9 can take as replicas"};
}

Status Replicas::admit(Session& session, std::optional<Resumption> resumption) {
  const Introduction& introduction = introduction_of(session);
  if (introduction.wants_only_functions && !introduction.reads_end_mark) {
    return Error{"ERR Filtered replica requires EOF capability"};
  }
  Counters& counters = context_.counters;
  const SnapshotForm form = introduction.snapshot_form(context_.persistence.snapshots().file_dialect());
  const Status readable = check_dialect(form);
  const bool may_resume = readable && resumption && resumption->next_offset > 0 && !introduction.wants_only_snapshot;
  if (may_resume && history_.can_continue(resumption->id, resumption->next_offset - 1) &&
      !history_.novelties().find_after(resumption->next_offset - 1, introduction)) {
    Replica& replica = replicas_.emplace_back(context_, history_, session, introduction, true);
    replica.continue_from(resumption->next_offset - 1);
    ++counters.sync_partial_ok;
    context_.log().notice(fmt::format("Replica {} goes on from offset {}, {} bytes behind", replica.name(),
                                      *replica.acknowledged(), history_.offset() - *replica.acknowledged()));
    refresh_write_bar();
    return Status::ok();
  }
  if (!readable) {
    context_.log().warning(
        fmt::format("Refusing replica {}: {}", std::string_view(session.peer_address), readable.message()));
    return Status::failure(refusal(readable.message()));
  }
  if (resumption && resumption->id != "?") ++counters.sync_partial_err;
  ++counters.sync_full;
  start_full_sync(replicas_.emplace_back(context_, history_, session, introduction, resumption.has_value()), form);
  return Status::ok();
}

void Replicas::start_full_sync(Replica& replica, const SnapshotForm& form) {
  context_.log().notice(fmt::format("Replica {} needs a full sync", replica.name()));
  if (replica.follows() && history_.backlog() == nullptr) {
    history_.begin();
    producer_.start();
  }
  std::shared_ptr<Transfer> transfer;
  for (const std::weak_ptr<Transfer>& weak : transfers_) {
    const std::shared_ptr<Transfer> other = weak.lock();
    if (other && !other->has_started() && other->failure().empty() && other->form() == form) transfer = other;
  }
  if (!transfer) {
    transfer = std::make_shared<Transfer>(context_, history_, producer_, form, context_.now_ns() + kGatheringNs);
    transfers_.push_back(transfer);
  }
  replica.join(transfer);
  const Options& options = context_.options;
  const std::size_t sharers = count([&](const Replica& other) { return other.transfer() == transfer.get(); });
  const bool has_enough = options.sync_max_replicas > 0 && std::cmp_greater_equal(sharers, options.sync_max_replicas);
  if (options.sync_delay_seconds == 0 || has_enough || !replica.follows()) transfer->request();
}

void Replicas::forget(Session& session) {
  introductions_.erase(session.id);
  const Replica* const replica = session.has(kReplica) ? find(session) : nullptr;
  if (replica == nullptr) return;
  if (replica->stage() != Replica::Stage::kGone) context_.log().notice(fmt::format("Lost replica {}", replica->name()));
  // After RESET it would wait for a stream that never comes.
  if (!session.has(kClosing)) context_.engine.sessions().close(session);
  context_.traffic.from_replicas += session.bytes_in;
  context_.traffic.to_replicas += session.bytes_out;
  replicas_.remove_if([&](const Replica& other) { return &other == replica; });
  refresh_write_bar();
}

void Replicas::drop_all(std::string_view reason) {
  for (Replica& replica : replicas_) {
    // A snapshot that has started stays true of its instant, whatever happens to the data.
    const bool is_unaffected = !replica.follows() && replica.transfer() != nullptr && replica.transfer()->has_started();
    if (!is_unaffected) replica.drop(reason);
  }
  refresh_write_bar();
}

// One that keeps up is given more than a turn produces, however much that is.
std::size_t Replicas::window_bytes(const Replica& replica) const {
  const std::size_t produced_bytes = history_.offset() - std::min(fed_offset_, history_.offset());
  std::size_t window = kUsualWindowBytes;
  if (replica.session().output.empty()) window = std::clamp(2 * produced_bytes, window, kWidestWindowBytes);
  const OutputLimit& limit =
      context_.engine.settings().client_output_buffer_limit[static_cast<std::size_t>(ClientClass::kReplica)];
  for (const std::int64_t limit_bytes : {limit.hard_bytes, limit.soft_bytes}) {
    if (limit_bytes > 0) window = std::min(window, static_cast<std::size_t>(limit_bytes) / 2 + 1);
  }
  return window;
}

std::int64_t Replicas::tend_transfers() {
  std::erase_if(transfers_, [](const std::weak_ptr<Transfer>& transfer) { return transfer.expired(); });
  std::int64_t due_ns = kNeverNs;
  for (const std::weak_ptr<Transfer>& weak : transfers_) {
    const std::shared_ptr<Transfer> transfer = weak.lock();
    if (context_.now_ns() >= transfer->due_ns()) transfer->request();
    due_ns = std::min(due_ns, transfer->due_ns());
    std::uint64_t needed = transfer->bytes().end();
    for (const Replica& replica : replicas_) {
      if (replica.transfer() == transfer.get()) needed = std::min(needed, replica.transfer_offset());
    }
    transfer->release(needed);
  }
  return due_ns;
}

void Replicas::trim_backlog() {
  std::uint64_t needed = history_.offset();
  for (const Replica& replica : replicas_) {
    needed = std::min(needed, replica.needed_offset().value_or(needed));
  }
  history_.trim(needed);
}

// Gives up the replica that is furthest behind, if the backlog cannot hold what it lacks.
void Replicas::enforce_buffer_limit() {
  const Status sound = history_.backlog()->status();
  if (sound && !history_.backlog()->is_behind()) {
    troubled_ns_.reset();
    return;
  }
  if (!troubled_ns_) troubled_ns_ = context_.now_ns();
  const auto lag_bytes = [this](const Replica& replica) {
    return history_.offset() - replica.needed_offset().value_or(history_.offset());
  };
  const auto slowest = std::ranges::max_element(replicas_, {}, lag_bytes);
  if (slowest == replicas_.end() || lag_bytes(*slowest) == 0) return;
  if (std::cmp_greater(lag_bytes(*slowest), context_.options.buffer_limit_bytes)) {
    slowest->drop("it is further behind than 'flywheel-repl-buffer-limit'");
  } else if (context_.now_ns() - *troubled_ns_ > kDiskPatienceNs) {
    slowest->drop(
        fmt::format("what it has yet to receive cannot be kept: {}", sound ? "the disk is too slow" : sound.message()));
  } else {
    return;
  }
  ++context_.engine.stats().client_output_buffer_limit_disconnections;
  trim_backlog();
  refresh_write_bar();
}

std::int64_t Replicas::finish_turn() {
  if (replicas_.empty() && history_.backlog() == nullptr && !holds_writes_) return kNeverNs;
  if (count() > 0) producer_.finish_turn();
  bool has_more = false;
  for (Replica& replica : replicas_) {
    has_more = replica.feed(window_bytes(replica)) || has_more;
  }
  fed_offset_ = history_.offset();
  const std::int64_t due_ns = tend_transfers();
  if (history_.backlog() != nullptr) {
    trim_backlog();
    enforce_buffer_limit();
  }
  // Writes that outrun the disk would cost a replica its link, and its next full sync would fare no better.
  const bool is_behind = history_.backlog() != nullptr && history_.backlog()->is_behind();
  if (std::exchange(holds_writes_, is_behind) != is_behind) {
    context_.engine.pause().set(Pause::Reason::kBacklogBehind, is_behind);
    has_more = true;
  }
  return has_more ? 0 : due_ns;
}

void Replicas::tick() {
  for (Replica& replica : replicas_) {
    replica.tick();
  }
  refresh_write_bar();
  // A replica keeps its backlog, since it may be promoted.
  if (count() > 0 || context_.engine.state().is_replica() || history_.backlog() == nullptr) {
    followed_ns_ = context_.now_ns();
  }
  const std::int64_t ttl_seconds = context_.options.backlog_ttl_seconds;
  if (ttl_seconds == 0 || (context_.now_ns() - followed_ns_) / kNsPerSecond < ttl_seconds) return;
  context_.log().notice("The replication backlog is freed, since there has been no replica for 'repl-backlog-ttl'");
  producer_.stop();
  history_.forget();
}

void Replicas::refresh_write_bar() {
  constexpr auto kBar = ServerState::WriteBar::kTooFewReplicas;
  ServerState& state = context_.engine.state();
  const Options& options = context_.options;
  const bool is_checked = options.min_replicas > 0 && options.max_lag_seconds > 0 && !state.is_replica();
  const bool are_too_few = is_checked && std::cmp_less(count_good(), options.min_replicas);
  if (are_too_few == state.has(kBar)) return;
  state.bar_writes(kBar, are_too_few ? "NOREPLICAS Not enough good replicas to write." : "");
}

}  // namespace flywheel::replication
