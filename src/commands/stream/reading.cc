// Reading entries: by range, from a point on, and as a consumer of a group.

#include <algorithm>

#include "delivery.h"

namespace flywheel::streams {
namespace {

Status xlen(Call& call) {
  const Entry* const entry = FW_TRY(call.db().find(call.key(1), Type::kStream));
  call.reply().integer(entry != nullptr ? stream_of(*entry).length() : 0);
  return Status::ok();
}

Status read_range(Call& call, std::string_view start, std::string_view end, Order order) {
  const IdRange range = FW_TRY(to_range(start, end));
  std::int64_t most = kInt64Max;
  for (OptionReader options(call, 4); !options.done();) {
    if (!options.take("COUNT", 1)) return errors::kSyntax;
    most = FW_TRY(to_integer(options.next()));
  }
  const Entry* const entry = FW_TRY(call.db().find(call.key(1), Type::kStream));
  if (entry == nullptr) {
    call.reply().array(0);
  } else if (most <= 0) {
    call.reply().null_array();
  } else {
    reply_entries(call.reply(), stream_of(*entry), range, static_cast<std::size_t>(most), order);
  }
  return Status::ok();
}

Status xrange(Call& call) { return read_range(call, call.arg(2), call.arg(3), Order::kOldestFirst); }
Status xrevrange(Call& call) { return read_range(call, call.arg(3), call.arg(2), Order::kNewestFirst); }

// The words of XREAD or XREADGROUP.
struct ReadRequest {
  std::size_t most = kNoLimit;
  std::optional<std::int64_t> timeout_ms;
  std::optional<std::string_view> group;
  std::string_view consumer;
  bool needs_acknowledgement = true;
  std::size_t first_key = 0;
  std::size_t stream_count = 0;

  std::size_t id_index(std::size_t stream) const { return first_key + stream_count + stream; }
};

Status only_for_groups(std::string_view option) {
  return errors::joined({"ERR The ", option, " option is only supported by XREADGROUP. You called XREAD instead."});
}

Result<ReadRequest> to_read_request(const Call& call, bool for_group) {
  ReadRequest request;
  OptionReader options(call, 1);
  while (!options.take("STREAMS", 1)) {
    if (options.take("BLOCK", 1)) {
      request.timeout_ms = FW_TRY(to_timeout_from_ms(call, options.next()));
    } else if (options.take("COUNT", 1)) {
      const std::int64_t count = FW_TRY(to_integer(options.next()));
      request.most = count > 0 ? static_cast<std::size_t>(count) : kNoLimit;
    } else if (options.take("GROUP", 2)) {
      if (!for_group) return only_for_groups("GROUP");
      request.group = options.next();
      request.consumer = options.next();
    } else if (options.take("NOACK")) {
      if (!for_group) return only_for_groups("NOACK");
      request.needs_acknowledgement = false;
    } else {
      return errors::kSyntax;
    }
  }
  if (options.remaining() % 2 != 0) {
    return errors::joined({"ERR Unbalanced '", call.name(), "' list of streams: for each stream key an ID",
                           for_group ? " or '>'" : ", '+', or '$'", " must be specified."});
  }
  if (for_group && !request.group) return Error{"ERR Missing GROUP option for XREADGROUP"};
  request.first_key = options.position();
  request.stream_count = options.remaining() / 2;
  return request;
}

// The reply lists only the streams that have something to say: as a map, or in RESP2 as an array of pairs.
class StreamsReply {
 public:
  explicit StreamsReply(Reply& reply) : reply_(reply) {}

  bool empty() const { return count_ == 0; }

  // The stream's array of entries must follow.
  void add(std::string_view key) {
    if (count_++ == 0) head_ = reply_.defer();
    if (!reply_.resp3()) reply_.array(2);
    reply_.bulk(key);
  }

  void finish() {
    if (empty()) {
      reply_.null_array();
    } else if (reply_.resp3()) {
      reply_.finish_map(head_, count_);
    } else {
      reply_.finish_array(head_, count_);
    }
  }

 private:
  Reply& reply_;
  Reply::Deferred head_{};
  std::size_t count_ = 0;
};

std::optional<StreamEntry> entry_after(const Stream& stream, StreamId id) {
  return id < stream.last_id() ? stream.first_entry(*id.next()) : std::nullopt;
}

// The id after which XREAD reads.
Result<StreamId> to_read_point(std::string_view text, const Entry* entry) {
  if (text == "$") return entry != nullptr ? stream_of(*entry).last_id() : StreamId{};
  if (text == "+") {
    const std::optional<StreamEntry> last = entry != nullptr ? stream_of(*entry).last_entry() : std::nullopt;
    return last ? *last->id().previous() : StreamId{};
  }
  if (text != ">") return to_id(text);
  return Error{"ERR The > ID can be specified only when calling XREADGROUP using the GROUP <group> <consumer> option."};
}

// "$" must go on meaning the id that it meant when the wait began.
Status block_reader(Call& call, const ReadRequest& request, const std::vector<StreamId>& points) {
  const std::vector<IdText> texts(points.begin(), points.end());
  std::vector<std::string_view> retry(call.args().begin(), call.args().end());
  for (std::size_t i = 0; i < request.stream_count; ++i) {
    if (retry[request.id_index(i)] == "$") retry[request.id_index(i)] = texts[i];
  }
  return call.block({.keys = call.args().subspan(request.first_key, request.stream_count),
                     .type = Type::kStream,
                     .timeout_ms = *request.timeout_ms,
                     .retry_as = retry});
}

// Both commands check every stream before they read any, and as in Redis, each look counts as a hit or a miss.
Status xread(Call& call) {
  const ReadRequest request = FW_TRY(to_read_request(call, false));
  std::vector<StreamId> points;
  for (std::size_t i = 0; i < request.stream_count; ++i) {
    const Entry* const entry = FW_TRY(call.db().find(call.key(request.first_key + i), Type::kStream));
    points.push_back(FW_TRY(to_read_point(call.arg(request.id_index(i)), entry)));
  }

  StreamsReply streams(call.reply());
  for (std::size_t i = 0; i < request.stream_count; ++i) {
    const Key key = call.key(request.first_key + i);
    const Entry* const entry = call.db().find(key);
    const std::optional<StreamEntry> next = entry != nullptr ? entry_after(stream_of(*entry), points[i]) : std::nullopt;
    if (!next) continue;
    streams.add(key.name);
    reply_entries(call.reply(), stream_of(*entry), {next->id(), StreamId::max()}, request.most, Order::kOldestFirst);
  }
  if (streams.empty() && request.timeout_ms && call.may_block()) return block_reader(call, request, points);
  streams.finish();
  return Status::ok();
}

// The id after which XREADGROUP reads the consumer's history, or the greatest id for new entries.
Result<StreamId> to_history_point(std::string_view text) {
  if (text == ">") return StreamId::max();
  if (text != "$" && text != "+") return to_id(text);
  constexpr std::string_view kAdvice =
      " ID is meaningless in the context of XREADGROUP: you want to read the history of this "
      "consumer by specifying a proper ID, or use the > ID to get new messages. The ";
  return errors::joined({"ERR The ", text, kAdvice, text, " ID would just return an empty result set."});
}

void deliver_new(Call& call, const ReadRequest& request, Delivery& delivery, StreamId first) {
  const Stream& stream = delivery.stream();
  const Reply::Deferred head = call.reply().defer();
  std::size_t count = 0;
  stream.visit(first, StreamId::max(), [&](const StreamEntry& entry) {
    reply_entry(call.reply(), entry);
    delivery.move_to(stream.advanced(delivery.group().position(), entry.id()));
    if (request.needs_acknowledgement) delivery.give(entry.id(), call.db().now_ms(), 1);
    return ++count < request.most;
  });
  call.reply().finish_array(head, count);
}

void deliver_again(Call& call, const ReadRequest& request, Delivery& delivery, StreamId first) {
  std::vector<PendingEntry> history;
  delivery.group().visit_pending_of(delivery.consumer(), first, [&](const PendingEntry& pending) {
    history.push_back(pending);
    return history.size() < request.most;
  });
  call.reply().array(history.size());
  for (const PendingEntry& pending : history) {
    if (const std::optional<StreamEntry> entry = delivery.stream().find(pending.id)) {
      reply_entry(call.reply(), *entry);
      delivery.record(pending.id, call.db().now_ms(), one_more(pending.delivery_count));
    } else {
      call.reply().array(2);
      call.reply().bulk(IdText(pending.id));
      call.reply().null_array();
    }
  }
}

Status xreadgroup(Call& call) {
  const ReadRequest request = FW_TRY(to_read_request(call, true));
  std::vector<StreamId> points;
  for (std::size_t i = 0; i < request.stream_count; ++i) {
    const Key key = call.key(request.first_key + i);
    if (find_group(FW_TRY(call.db().find(key, Type::kStream)), *request.group) == nullptr) {
      return no_key_or_group(key.name, *request.group, " in XREADGROUP with GROUP option");
    }
    points.push_back(FW_TRY(to_history_point(call.arg(request.id_index(i)))));
  }

  StreamsReply streams(call.reply());
  for (std::size_t i = 0; i < request.stream_count; ++i) {
    const Key key = call.key(request.first_key + i);
    Delivery delivery(call, key, *call.db().find(key), *request.group, request.consumer);
    if (points[i] != StreamId::max()) {
      streams.add(key.name);
      deliver_again(call, request, delivery, *points[i].next());
    } else if (const auto next = entry_after(delivery.stream(), delivery.group().position().last_delivered_id)) {
      streams.add(key.name);
      deliver_new(call, request, delivery, next->id());
    }
    delivery.finish();
  }
  if (streams.empty() && request.timeout_ms && call.may_block()) {
    return call.block({.keys = call.args().subspan(request.first_key, request.stream_count),
                       .type = Type::kStream,
                       .timeout_ms = *request.timeout_ms,
                       .wakes_on_removal = true});
  }
  streams.finish();
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "xlen",
     .arity = 2,
     .flags = kReadOnly | kFast,
     .keys = {key_at(1, kRO)},
     .syntax = "key",
     .summary = "Counts the entries of a stream.",
     .run = xlen},
    {.name = "xrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)},
     .syntax = "key start end [COUNT count]",
     .summary = "Lists a stream's entries between two ids, oldest first.",
     .run = xrange},
    {.name = "xrevrange",
     .arity = -4,
     .flags = kReadOnly,
     .keys = {key_at(1, kRO | kAccess)},
     .syntax = "key end start [COUNT count]",
     .summary = "Lists a stream's entries between two ids, newest first.",
     .run = xrevrange},
    {.name = "xread",
     .arity = -4,
     .flags = kReadOnly | kBlocking,
     .keys = {half_after("STREAMS", 1, kRO | kAccess)},
     .syntax = "[COUNT count] [BLOCK milliseconds] STREAMS key [key ...] id [id ...]",
     .summary = "Lists what follows given ids in several streams, and may wait for it.",
     .run = xread},
    {.name = "xreadgroup",
     .arity = -7,
     .flags = kWrite | kBlocking,
     .keys = {half_after("STREAMS", 4, kRO | kAccess)},
     .syntax = "GROUP group consumer [COUNT count] [BLOCK milliseconds] [NOACK] STREAMS key [key ...] id [id ...]",
     .summary = "Gives a consumer entries that are new to its group, or those that it has pending.",
     .run = xreadgroup},
};

}  // namespace

void add_reading_commands(CommandTable& table) { table.add("stream", kCommands); }

}  // namespace flywheel::streams
