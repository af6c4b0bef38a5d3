// XDEL, XACK, and the two commands that combine them.

#include "stream.h"

namespace flywheel::streams {
namespace {

constexpr Event kDeleteEvent = {kStreamEvents, "xdel"};

Status xdel(Call& call) {
  const Key key = call.key(1);
  std::size_t deleted = 0;
  if (const Entry* const entry = FW_TRY(call.db().find_for_write(key, Type::kStream))) {
    const std::vector<StreamId> ids = FW_TRY(to_ids(call.args().subspan(2)));
    Stream& stream = edit_stream(call, *entry);
    for (const StreamId id : ids) {
      deleted += stream.erase(id) ? 1 : 0;
    }
  }
  if (deleted > 0) call.db().changed(key, kDeleteEvent);
  call.reply().integer(deleted);
  return Status::ok();
}

Status xack(Call& call) {
  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(call.db().find(key, Type::kStream));
  std::size_t acknowledged = 0;
  if (find_group(entry, call.arg(2)) != nullptr) {
    const std::vector<StreamId> ids = FW_TRY(to_ids(call.args().subspan(3)));
    ConsumerGroup& group = edit_stream(call, *entry).edit_group(call.arg(2));
    for (const StreamId id : ids) {
      acknowledged += group.acknowledge(id) ? 1 : 0;
    }
  }
  if (acknowledged > 0) call.db().changed_unwatched(key, kSilentEvent);
  call.reply().integer(acknowledged);
  return Status::ok();
}

struct DeleteRequest {
  ReferencePolicy policy;
  Arguments ids;
};

// [KEEPREF | DELREF | ACKED] IDS numids id [id ...], in either order.
Result<DeleteRequest> to_delete_request(const Call& call, std::size_t first) {
  std::optional<ReferencePolicy> policy;
  Arguments ids;
  for (OptionReader options(call, first); !options.done();) {
    if (take_policy(options, policy)) continue;
    if (!options.take("IDS", 1)) return errors::kSyntax;
    const auto count = static_cast<std::size_t>(
        FW_TRY(to_integer_between(options.next(), 1, kInt64Max, {"ERR Number of IDs must be a positive integer"})));
    if (count > options.remaining()) return Error{"ERR The `numids` parameter must match the number of arguments"};
    ids = call.args().subspan(options.position(), count);
    options = OptionReader(call, options.position() + count);
  }
  if (ids.empty()) return errors::kSyntax;
  return DeleteRequest{policy.value_or(ReferencePolicy::kKeep), ids};
}

enum Outcome : std::int8_t { kNotFound = -1, kDeleted = 1, kStillReferenced = 2 };

// Replicates its steps as XACK and XDEL, which every replica knows.
class Deleter {
 public:
  Deleter(Call& call, Stream& stream, ReferencePolicy policy) : call_(call), stream_(stream), policy_(policy) {}

  Outcome erase(StreamId id) {
    if (policy_ == ReferencePolicy::kAcknowledged && stream_.is_referenced(id)) return kStillReferenced;
    if (policy_ == ReferencePolicy::kDelete) {
      stream_.drop_references(id, [&](std::string_view group) { note_acknowledged(group, id); });
    }
    if (!stream_.erase(id)) return kNotFound;
    erased_ = true;
    call_.replicate({"XDEL", call_.arg(1), IdText(id)});
    return kDeleted;
  }

  Outcome acknowledge_and_erase(std::string_view group, StreamId id) {
    if (!stream_.edit_group(group).acknowledge(id)) return kNotFound;
    note_acknowledged(group, id);
    return erase(id) == kStillReferenced ? kStillReferenced : kDeleted;
  }

  void announce() const {
    if (erased_) {
      call_.db().changed(call_.key(1), kDeleteEvent);
    } else if (acknowledged_) {
      call_.db().changed_unwatched(call_.key(1), kSilentEvent);
    }
  }

 private:
  void note_acknowledged(std::string_view group, StreamId id) {
    acknowledged_ = true;
    call_.replicate({"XACK", call_.arg(1), group, IdText(id)});
  }

  Call& call_;
  Stream& stream_;
  ReferencePolicy policy_;
  bool erased_ = false;
  bool acknowledged_ = false;
};

// Replies with each id's outcome. With a group, only ids that it has pending count.
Status delete_each(Call& call, const Entry* entry, std::optional<std::string_view> group) {
  const DeleteRequest request = FW_TRY(to_delete_request(call, group ? 3 : 2));
  if (entry == nullptr || (group && find_group(entry, *group) == nullptr)) {
    call.reply().array(request.ids.size());
    for (std::size_t i = 0; i < request.ids.size(); ++i) {
      call.reply().integer<int>(kNotFound);
    }
    return Status::ok();
  }
  const std::vector<StreamId> ids = FW_TRY(to_ids(request.ids));
  Deleter deleter(call, edit_stream(call, *entry), request.policy);
  call.reply().array(ids.size());
  for (const StreamId id : ids) {
    call.reply().integer<int>(group ? deleter.acknowledge_and_erase(*group, id) : deleter.erase(id));
  }
  deleter.announce();
  return Status::ok();
}

Status xdelex(Call& call) {
  return delete_each(call, FW_TRY(call.db().find_for_write(call.key(1), Type::kStream)), std::nullopt);
}

Status xackdel(Call& call) {
  return delete_each(call, FW_TRY(call.db().find(call.key(1), Type::kStream)), call.arg(2));
}

constexpr CommandSpec kCommands[] = {
    {.name = "xdel",
     .arity = -3,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)},
     .syntax = "key id [id ...]",
     .summary = "Deletes entries from a stream, by id.",
     .run = xdel},
    {.name = "xack",
     .arity = -4,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .syntax = "key group id [id ...]",
     .summary = "Takes entries off a consumer group's pending list.",
     .run = xack},
    {.name = "xdelex",
     .arity = -5,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kDelete)},
     .syntax = "key [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Deletes entries from a stream, with a say over those that groups still need.",
     .run = xdelex},
    {.name = "xackdel",
     .arity = -6,
     .flags = kWrite | kFast,
     .keys = {key_at(1, kRW | kUpdate | kDelete)},
     .syntax = "key group [KEEPREF | DELREF | ACKED] IDS numids id [id ...]",
     .summary = "Acknowledges entries for a consumer group, and deletes them from the stream.",
     .run = xackdel},
};

}  // namespace

void add_deleting_commands(CommandTable& table) { table.add("stream", kCommands); }

}  // namespace flywheel::streams
