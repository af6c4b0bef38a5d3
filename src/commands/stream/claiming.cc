// A group's pending entries: listing them, and handing them to another consumer.

#include <algorithm>

#include "delivery.h"

namespace flywheel::streams {
namespace {

// Never negative, even if the clock has been set back.
std::int64_t idle_ms_of(const PendingEntry& pending, std::int64_t now_ms) {
  return std::max<std::int64_t>(now_ms - pending.delivery_ms, 0);
}

// Requires the key in argument 1 and the group in argument 2.
Result<const Entry*> find_stream_with_group(const Call& call) {
  const Entry* const entry = FW_TRY(call.db().find(call.key(1), Type::kStream));
  if (find_group(entry, call.arg(2)) == nullptr) return no_key_or_group(call.arg(1), call.arg(2));
  return entry;
}

Status summarise_pending(Call& call) {
  const ConsumerGroup& group = *find_group(FW_TRY(find_stream_with_group(call)), call.arg(2));
  Reply& reply = call.reply();
  reply.array(4);
  reply.integer(group.pending().size());
  if (group.pending().empty()) {
    reply.null();
    reply.null();
    reply.null_array();
    return Status::ok();
  }
  reply.bulk(IdText(group.pending().front().id));
  reply.bulk(IdText(group.pending().back().id));
  const Reply::Deferred head = reply.defer();
  std::size_t count = 0;
  group.consumers().visit({}, [&](const Consumer& consumer) {
    if (consumer.pending_count == 0) return true;
    reply.array(2);
    reply.bulk(consumer.key());
    reply.bulk(NumberText(consumer.pending_count));
    ++count;
    return true;
  });
  reply.finish_array(head, count);
  return Status::ok();
}

Status xpending(Call& call) {
  if (call.size() == 3) return summarise_pending(call);
  if (call.size() < 6 || call.size() > 9) return errors::kSyntax;
  OptionReader options(call, 3);
  const std::int64_t min_idle_ms = options.take("IDLE") ? FW_TRY(to_integer(options.next())) : 0;
  if (options.remaining() < 3) return errors::kSyntax;
  const std::string_view start = options.next();
  const std::string_view end = options.next();
  const std::int64_t most = FW_TRY(to_integer(options.next()));
  const IdRange range = FW_TRY(to_range(start, end));
  const ConsumerGroup& group = *find_group(FW_TRY(find_stream_with_group(call)), call.arg(2));

  Reply& reply = call.reply();
  const Reply::Deferred head = reply.defer();
  std::int64_t count = 0;
  const auto write = [&](const PendingEntry& pending) {
    if (count >= most || pending.id > range.last) return false;
    const std::int64_t idle_ms = idle_ms_of(pending, call.db().now_ms());
    if (idle_ms < min_idle_ms) return true;
    reply.array(4);
    reply.bulk(IdText(pending.id));
    reply.bulk(pending.consumer.view());
    reply.integer(idle_ms);
    reply.integer(pending.delivery_count);
    ++count;
    return true;
  };
  if (options.done()) {
    group.pending().visit(range.first, write);
  } else if (const Consumer* const consumer = group.consumers().find(options.next())) {
    group.visit_pending_of(*consumer, range.first, write);
  }
  reply.finish_array(head, static_cast<std::size_t>(count));
  return Status::ok();
}

struct ClaimOptions {
  std::int64_t delivery_ms;
  std::int64_t delivery_count = -1;  // If negative, it is counted as usual.
  bool force = false;
  bool just_id = false;
  StreamId last_id;
};

Result<ClaimOptions> to_claim_options(const Call& call, OptionReader& options) {
  const std::int64_t now_ms = call.db().now_ms();
  ClaimOptions claim = {.delivery_ms = now_ms};
  while (!options.done()) {
    if (options.take("FORCE")) {
      claim.force = true;
    } else if (options.take("JUSTID")) {
      claim.just_id = true;
    } else if (options.take("IDLE", 1)) {
      const std::int64_t idle_ms = FW_TRY(to_integer(options.next(), {"ERR Invalid IDLE option argument for XCLAIM"}));
      claim.delivery_ms = now_ms - std::max<std::int64_t>(idle_ms, 0);
    } else if (options.take("TIME", 1)) {
      claim.delivery_ms = FW_TRY(to_integer(options.next(), {"ERR Invalid TIME option argument for XCLAIM"}));
    } else if (options.take("RETRYCOUNT", 1)) {
      claim.delivery_count = FW_TRY(to_integer(options.next(), {"ERR Invalid RETRYCOUNT option argument for XCLAIM"}));
    } else if (options.take("LASTID", 1)) {
      claim.last_id = FW_TRY(to_id(options.next()));
    } else {
      return errors::joined({"ERR Unrecognized XCLAIM option '", errors::as_c_string(options.next()), "'"});
    }
  }
  // A client's clock may be wrong, but a replica takes its primary's word.
  const bool is_ahead = claim.delivery_ms > now_ms && call.db().lapsed() != Lapsed::kKeep;
  if (claim.delivery_ms < 0 || is_ahead) claim.delivery_ms = now_ms;
  return claim;
}

// Hands the entry over, and writes it as an item of the reply.
void claim_entry(Call& call, Delivery& delivery, const StreamEntry& entry, std::int64_t count_so_far,
                 const ClaimOptions& claim) {
  const std::int64_t usual_count = claim.just_id ? count_so_far : one_more(count_so_far);
  delivery.give(entry.id(), claim.delivery_ms, claim.delivery_count >= 0 ? claim.delivery_count : usual_count);
  if (claim.just_id) {
    call.reply().bulk(IdText(entry.id()));
  } else {
    reply_entry(call.reply(), entry);
  }
}

Status xclaim(Call& call) {
  const Entry* const stream = FW_TRY(find_stream_with_group(call));
  const std::int64_t min_idle_ms = FW_TRY(to_integer(call.arg(4), {"ERR Invalid min-idle-time argument for XCLAIM"}));
  OptionReader options(call, 5);
  std::vector<StreamId> ids;
  for (; !options.done(); options.next()) {
    const std::optional<StreamId> id = parse_id(options.peek());
    if (!id) break;
    ids.push_back(*id);
  }
  const ClaimOptions claim = FW_TRY(to_claim_options(call, options));

  Delivery delivery(call, call.key(1), *stream, call.arg(2), call.arg(3));
  const ConsumerGroup::Position position = delivery.group().position();
  delivery.move_to({std::max(position.last_delivered_id, claim.last_id), position.entries_read});
  const Reply::Deferred head = call.reply().defer();
  std::size_t count = 0;
  for (const StreamId id : ids) {
    const std::optional<StreamEntry> entry = delivery.stream().find(id);
    const PendingEntry* const pending = delivery.group().pending().find(id);
    if (!entry) {
      delivery.forget(id);
    } else if (pending != nullptr ? idle_ms_of(*pending, call.db().now_ms()) >= min_idle_ms : claim.force) {
      claim_entry(call, delivery, *entry, pending != nullptr ? pending->delivery_count : 1, claim);
      ++count;
    }
  }
  call.reply().finish_array(head, count);
  delivery.finish();
  return Status::ok();
}

// What one XAUTOCLAIM finds in the pending list.
struct Sweep {
  struct Claim {
    StreamEntry entry;
    std::int64_t delivery_count;
  };

  std::vector<Claim> claims;
  std::vector<StreamId> gone;
  StreamId cursor;  // 0-0 at the end of the list.
};

Sweep sweep(const Delivery& delivery, StreamId first, std::size_t most,
            FunctionRef<bool(const PendingEntry&)> is_idle) {
  Sweep found;
  std::size_t looks_left = 10 * most;
  delivery.group().pending().visit(first, [&](const PendingEntry& pending) {
    if (looks_left-- == 0 || found.claims.size() + found.gone.size() == most) {
      found.cursor = pending.id;
      return false;
    }
    const std::optional<StreamEntry> entry = delivery.stream().find(pending.id);
    if (!entry) {
      found.gone.push_back(pending.id);
    } else if (is_idle(pending)) {
      found.claims.push_back({*entry, pending.delivery_count});
    }
    return true;
  });
  return found;
}

Status xautoclaim(Call& call) {
  Result<const Entry*> found_stream = find_stream_with_group(call);  // Bad arguments are reported first.
  const std::int64_t now_ms = call.db().now_ms();
  const std::int64_t min_idle_ms =
      FW_TRY(to_integer(call.arg(4), {"ERR Invalid min-idle-time argument for XAUTOCLAIM"}));
  const StreamId first = FW_TRY(to_range(call.arg(5), "+")).first;
  std::int64_t most = 100;
  ClaimOptions claim = {.delivery_ms = now_ms};
  for (OptionReader options(call, 6); !options.done();) {
    if (options.take("COUNT", 1)) {
      most = FW_TRY(to_integer_between(options.next(), 1, kInt64Max / 16, {"ERR COUNT must be > 0"}));
    } else if (options.take("JUSTID")) {
      claim.just_id = true;
    } else {
      return errors::kSyntax;
    }
  }
  const Entry* const stream = FW_TRY(std::move(found_stream));

  Delivery delivery(call, call.key(1), *stream, call.arg(2), call.arg(3));
  const Sweep found = sweep(delivery, first, static_cast<std::size_t>(most),
                            [&](const PendingEntry& pending) { return idle_ms_of(pending, now_ms) >= min_idle_ms; });
  Reply& reply = call.reply();
  reply.array(3);
  reply.bulk(IdText(found.cursor));
  reply.array(found.claims.size());
  for (const Sweep::Claim& each : found.claims) {
    claim_entry(call, delivery, each.entry, each.delivery_count, claim);
  }
  reply.array(found.gone.size());
  for (const StreamId id : found.gone) {
    delivery.forget(id);
    reply.bulk(IdText(id));
  }
  delivery.finish();
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "xpending",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)},
     .tips = "nondeterministic_output",
     .syntax = "key group [[IDLE min-idle-time] start end count [consumer]]",
     .summary = "Sums up or lists what a consumer group has been given and has not acknowledged.",
     .run = xpending},
    {.name = "xclaim",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .tips = "nondeterministic_output",
     .syntax = "key group consumer min-idle-time id [id ...] [IDLE ms] [TIME unix-time-milliseconds] "
               "[RETRYCOUNT count] [FORCE] [JUSTID] [LASTID lastid]",
     .summary = "Hands the named pending entries to a consumer, if they have been idle long enough.",
     .run = xclaim},
    {.name = "xautoclaim",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)},
     .tips = "nondeterministic_output",
     .syntax = "key group consumer min-idle-time start [COUNT count] [JUSTID]",
     .summary = "Scans a group's pending entries, and hands a consumer those that have been idle long enough.",
     .run = xautoclaim},
};

}  // namespace

void add_claiming_commands(CommandTable& table) { table.add("stream", kCommands); }

}  // namespace flywheel::streams
