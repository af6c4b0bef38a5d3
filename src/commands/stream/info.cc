// XINFO. In every subcommand the key is argument 2.

#include <algorithm>

#include "stream.h"

namespace flywheel::streams {
namespace {

// Writes the pairs of a map.
class Fields {
 public:
  Fields(Reply& reply, std::size_t count) : reply_(reply) { reply.map(count); }

  // The value must follow.
  Reply& name(std::string_view field) const {
    reply_.bulk(field);
    return reply_;
  }
  void optional_integer(std::string_view field, std::optional<std::int64_t> number) const {
    number ? name(field).integer(*number) : name(field).null();
  }
  void optional_entry(std::string_view field, const std::optional<StreamEntry>& entry) const {
    entry ? reply_entry(name(field), *entry) : name(field).null();
  }

 private:
  Reply& reply_;
};

template <typename Item, typename Key, typename Write>
void reply_array(Reply& reply, const SharedTree<Item, Key>& tree, std::size_t most, const Write& write) {
  std::size_t left = std::min(tree.size(), most);
  reply.array(left);
  tree.visit({}, [&](const Item& item) {
    write(item);
    return --left > 0;
  });
}

Result<const Stream*> find_stream(const Call& call) {
  const Entry* const entry = FW_TRY(call.db().find(call.key(2), Type::kStream));
  if (entry == nullptr) return errors::kNoSuchKey;
  return &stream_of(*entry);
}

constexpr std::size_t kPositionFields = 3;
void add_position(const Fields& fields, const Stream& stream, const ConsumerGroup::Position& position) {
  const bool is_counted = position.entries_read != ConsumerGroup::kUnknownCount;
  fields.name("last-delivered-id").bulk(IdText(position.last_delivered_id));
  fields.optional_integer("entries-read", is_counted ? std::optional(position.entries_read) : std::nullopt);
  fields.optional_integer("lag", stream.lag_of(position));
}

constexpr std::size_t kCounterFields = 13;
void add_counters(const Fields& fields, const StreamSummary& stream) {
  fields.name("length").integer(stream.length);
  // The index is no radix tree, so both of these count its chunks.
  fields.name("radix-tree-keys").integer(stream.chunk_count);
  fields.name("radix-tree-nodes").integer(stream.chunk_count);
  fields.name("last-generated-id").bulk(IdText(stream.last_id));
  fields.name("max-deleted-entry-id").bulk(IdText(stream.max_deleted_id));
  fields.name("entries-added").integer(stream.entries_added);
  fields.name("recorded-first-entry-id").bulk(IdText(stream.first_id));
  // Idempotent producers are not supported. These read as they do in Redis for a stream that has had none.
  fields.name("idmp-duration").integer(100);
  fields.name("idmp-maxsize").integer(100);
  for (const std::string_view unused : {"pids-tracked", "iids-tracked", "iids-added", "iids-duplicates"}) {
    fields.name(unused).integer(0);
  }
}

void reply_pending(Reply& reply, const PendingEntry& pending, bool with_consumer) {
  reply.array(with_consumer ? 4 : 3);
  reply.bulk(IdText(pending.id));
  if (with_consumer) reply.bulk(pending.consumer.view());
  reply.integer(pending.delivery_ms);
  reply.integer(pending.delivery_count);
}

void reply_full_consumer(Reply& reply, const ConsumerGroup& group, const Consumer& consumer, std::size_t most) {
  const Fields fields(reply, 5);
  fields.name("name").bulk(consumer.key());
  fields.name("seen-time").integer(consumer.seen_ms);
  fields.name("active-time").integer(consumer.active_ms);
  fields.name("pel-count").integer(consumer.pending_count);
  std::size_t left = std::min(consumer.pending_count, most);
  fields.name("pending").array(left);
  group.visit_pending_of(consumer, {}, [&](const PendingEntry& pending) {
    reply_pending(reply, pending, false);
    return --left > 0;
  });
}

void reply_full_group(Reply& reply, const Stream& stream, const ConsumerGroup& group, std::size_t most) {
  const Fields fields(reply, kPositionFields + 5);
  fields.name("name").bulk(group.key());
  add_position(fields, stream, group.position());
  fields.name("pel-count").integer(group.pending().size());
  fields.name("nacked-count").integer(0);  // Every pending entry has a consumer.
  reply_array(fields.name("pending"), group.pending(), most,
              [&](const PendingEntry& pending) { reply_pending(reply, pending, true); });
  reply_array(fields.name("consumers"), group.consumers(), kNoLimit,
              [&](const Consumer& consumer) { reply_full_consumer(reply, group, consumer, most); });
}

Status full_stream_info(Call& call, const Stream& stream) {
  constexpr std::int64_t kUsualCount = 10;
  OptionReader options(call, 3);
  if (!options.take("FULL")) return errors::bad_subcommand(call);
  const bool has_count = options.remaining() == 2 && options.take("COUNT");
  if (!has_count && !options.done()) return errors::bad_subcommand(call);
  const std::int64_t count = has_count ? FW_TRY(to_integer(options.next())) : kUsualCount;
  const std::size_t most = count == 0 ? kNoLimit : static_cast<std::size_t>(count < 0 ? kUsualCount : count);

  const Fields fields(call.reply(), kCounterFields + 2);
  add_counters(fields, stream.summary());
  reply_entries(fields.name("entries"), stream, {{}, StreamId::max()}, most, Order::kOldestFirst);
  reply_array(fields.name("groups"), stream.groups(), kNoLimit,
              [&](const ConsumerGroup& group) { reply_full_group(call.reply(), stream, group, most); });
  return Status::ok();
}

Status stream_info(Call& call) {
  const Stream& stream = *FW_TRY(find_stream(call));
  if (call.size() > 3) return full_stream_info(call, stream);
  const Fields fields(call.reply(), kCounterFields + 3);
  add_counters(fields, stream.summary());
  fields.name("groups").integer(stream.groups().size());
  fields.optional_entry("first-entry", stream.first_entry());
  fields.optional_entry("last-entry", stream.last_entry());
  return Status::ok();
}

Status groups_info(Call& call) {
  const Stream& stream = *FW_TRY(find_stream(call));
  reply_array(call.reply(), stream.groups(), kNoLimit, [&](const ConsumerGroup& group) {
    const Fields fields(call.reply(), 3 + kPositionFields);
    fields.name("name").bulk(group.key());
    fields.name("consumers").integer(group.consumers().size());
    fields.name("pending").integer(group.pending().size());
    add_position(fields, stream, group.position());
  });
  return Status::ok();
}

Status consumers_info(Call& call) {
  const ConsumerGroup* const group = FW_TRY(find_stream(call))->groups().find(call.arg(3));
  if (group == nullptr) return no_such_group(call.arg(2), call.arg(3));
  const auto since = [&](std::int64_t time_ms) { return std::max<std::int64_t>(call.db().now_ms() - time_ms, 0); };
  reply_array(call.reply(), group->consumers(), kNoLimit, [&](const Consumer& consumer) {
    const Fields fields(call.reply(), 4);
    fields.name("name").bulk(consumer.key());
    fields.name("pending").integer(consumer.pending_count);
    fields.name("idle").integer(since(consumer.seen_ms));
    fields.name("inactive").integer(consumer.active_ms < 0 ? -1 : since(consumer.active_ms));
  });
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "xinfo", .arity = -2, .summary = "Describes a stream, its groups or their consumers."},
    {.name = "xinfo|stream",
     .arity = -3,
     .flags = kReadOnly,
     .keys = {key_at(2, kRO | kAccess)},
     .syntax = "key [FULL [COUNT count]]",
     .summary = "Gives a stream's counters and its two ends, or its entries and groups in detail.",
     .run = stream_info},
    {.name = "xinfo|groups",
     .arity = 3,
     .flags = kReadOnly,
     .keys = {key_at(2, kRO | kAccess)},
     .syntax = "key",
     .summary = "Lists a stream's consumer groups, and how far each has read.",
     .run = groups_info},
    {.name = "xinfo|consumers",
     .arity = 4,
     .flags = kReadOnly,
     .keys = {key_at(2, kRO | kAccess)},
     .tips = "nondeterministic_output",
     .syntax = "key group",
     .summary = "Lists a group's consumers, and how long each has been idle.",
     .run = consumers_info},
    {.name = "xinfo|help",
     .arity = 2,
     .flags = kLoading | kStale,
     .summary = "Lists these subcommands.",
     .run = reply_help},
};

}  // namespace

void add_info_commands(CommandTable& table) { table.add("stream", kCommands); }

}  // namespace flywheel::streams
