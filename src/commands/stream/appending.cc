// XADD, XTRIM and XSETID.

#include <algorithm>
#include <vector>

#include "stream.h"

namespace flywheel::streams {
namespace {

constexpr Event kTrimEvent = {kStreamEvents, "xtrim"};

// The options that XADD and XTRIM share.
class TrimOptions {
 public:
  // Steps over the next option if it is one of these.
  Result<bool> take(OptionReader& options) {
    if (options.take("MAXLEN", 1)) {
      const std::string_view threshold = FW_TRY(take_threshold(options));
      const std::int64_t length = FW_TRY(to_integer(threshold));
      if (length < 0) return Error{"ERR The MAXLEN argument must be >= 0."};
      rule_.max_length = static_cast<std::size_t>(length);
    } else if (options.take("MINID", 1)) {
      const std::string_view threshold = FW_TRY(take_threshold(options));
      rule_.min_id = FW_TRY(to_id(threshold));
    } else if (options.take("LIMIT", 1)) {
      limit_ = FW_TRY(to_integer(options.next()));
      if (*limit_ < 0) return Error{"ERR The LIMIT argument must be >= 0."};
    } else {
      return take_policy(options, policy_);
    }
    return true;
  }

  // Nothing if no trimming was asked for.
  Result<std::optional<TrimRule>> finish(const Call& call, bool is_required) {
    if (!has_threshold_ && limit_.value_or(0) != 0) {
      return Error{"ERR syntax error, LIMIT cannot be used without specifying a trimming strategy"};
    }
    if (!has_threshold_ && is_required) return Error{"ERR syntax error, XTRIM must be called with a trimming strategy"};
    // Redis replicates "~" as "=", and leaves the LIMIT standing.
    const bool is_replayed = call.db().lapsed() == Lapsed::kKeep;
    if (limit_ && !rule_.approximate && !is_replayed) {
      return Error{"ERR syntax error, LIMIT cannot be used without the special ~ option"};
    }
    if (!has_threshold_) return std::nullopt;
    const std::int64_t limit = rule_.approximate ? limit_.value_or(default_limit(call.settings())) : 0;
    if (limit != 0) rule_.limit = static_cast<std::size_t>(limit);
    rule_.policy = policy_.value_or(ReferencePolicy::kKeep);
    rule_.is_thorough = is_replayed;
    return rule_;
  }

 private:
  // A hundred chunks' worth, within reason.
  static std::int64_t default_limit(const Settings& settings) {
    const std::int64_t per_chunk = settings.stream_node_max_entries;
    return 100 * (per_chunk == 0 ? 100 : std::min<std::int64_t>(per_chunk, 10'000));
  }

  Result<std::string_view> take_threshold(OptionReader& options) {
    if (std::exchange(has_threshold_, true)) {
      return Error{"ERR syntax error, MAXLEN and MINID options at the same time are not compatible"};
    }
    rule_.approximate = options.take("~", 1);
    if (!rule_.approximate) options.take("=", 1);
    return options.next();
  }

  TrimRule rule_;
  bool has_threshold_ = false;
  std::optional<std::int64_t> limit_;
  std::optional<ReferencePolicy> policy_;
};

// Every trim removes the oldest entries that its policy allows, so the length that it left repeats it exactly.
void add_exact_trim(std::vector<std::string_view>& command, ReferencePolicy policy, const NumberText& length) {
  command.insert(command.end(), {"MAXLEN", "=", length});
  if (policy != ReferencePolicy::kKeep) command.push_back(keyword_of(policy));
}

// "*", "ms-*" or a whole id.
struct NewId {
  std::optional<std::uint64_t> ms;
  std::optional<std::uint64_t> sequence;
};

Result<NewId> to_new_id(std::string_view text) {
  if (text == "*") return NewId{};
  const bool has_open_sequence = text.ends_with("-*") && text.find('-') == text.size() - 2;
  const StreamId id = FW_TRY(to_id(has_open_sequence ? text.substr(0, text.size() - 2) : text));
  return NewId{id.ms, has_open_sequence ? std::nullopt : std::optional(id.sequence)};
}

Result<StreamId> choose_id(const NewId& wanted, StreamId last, std::int64_t now_ms) {
  const std::optional<StreamId> next = last.next();
  if (!next) return Error{"ERR The stream has exhausted the last possible ID, unable to add more items"};
  if (!wanted.ms) return std::max(*next, StreamId{static_cast<std::uint64_t>(now_ms), 0});
  const StreamId id = {*wanted.ms, wanted.sequence.value_or(*wanted.ms == last.ms ? last.sequence + 1 : 0)};
  if (id <= last) return Error{"ERR The ID specified in XADD is equal or smaller than the target stream top item"};
  return id;
}

ChunkLimits chunk_limits(const Settings& settings) {
  return {.max_entries = static_cast<std::size_t>(settings.stream_node_max_entries),
          .max_bytes = static_cast<std::size_t>(settings.stream_node_max_bytes)};
}

Status xadd(Call& call) {
  OptionReader options(call, 2);
  TrimOptions trim_options;
  bool may_create = true;
  while (!options.done() && options.peek() != "*") {
    if (options.take("NOMKSTREAM")) {
      may_create = false;
    } else if (!FW_TRY(trim_options.take(options))) {
      break;
    }
  }
  const NewId wanted = FW_TRY(to_new_id(options.done() ? "*" : options.next()));
  const std::optional<TrimRule> rule = FW_TRY(trim_options.finish(call, false));
  const Arguments fields = call.args().last(options.remaining());
  if (fields.empty() || fields.size() % 2 != 0) return errors::wrong_arity(call.name());
  if (wanted.ms == 0 && wanted.sequence == 0) return Error{"ERR The ID specified in XADD must be greater than 0-0"};

  const Key key = call.key(1);
  const Entry* entry = FW_TRY(call.db().find_for_write(key, Type::kStream));
  if (entry == nullptr && !may_create) {
    call.reply().null();
    return Status::ok();
  }
  const StreamId last = entry != nullptr ? stream_of(*entry).last_id() : StreamId{};
  const StreamId id = FW_TRY(choose_id(wanted, last, call.db().now_ms()));
  if (!StreamChunk::is_storable(fields)) return Error{"ERR Elements are too large to be stored"};

  if (entry == nullptr) entry = create_stream(call, key);
  Stream& stream = edit_stream(call, *entry);
  stream.append(id, fields, chunk_limits(call.settings()));
  call.db().changed(key, {kStreamEvents, "xadd"});
  const bool trimmed = rule && stream.trim(*rule) > 0;
  if (trimmed) call.db().notify(key, kTrimEvent);

  const IdText id_text(id);
  call.reply().bulk(id_text);
  if (!call.db().replicating()) return Status::ok();
  const NumberText length(stream.length());
  std::vector<std::string_view> command = {"XADD", call.arg(1)};
  if (trimmed) add_exact_trim(command, rule->policy, length);
  command.push_back(id_text);
  command.insert(command.end(), fields.begin(), fields.end());
  call.replicate(command);
  return Status::ok();
}

Status xtrim(Call& call) {
  TrimOptions trim_options;
  for (OptionReader options(call, 2); !options.done();) {
    if (!FW_TRY(trim_options.take(options))) return errors::kSyntax;
  }
  const TrimRule rule = *FW_TRY(trim_options.finish(call, true));
  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(call.db().find_for_write(key, Type::kStream));
  const std::size_t removed = entry != nullptr ? edit_stream(call, *entry).trim(rule) : 0;
  call.reply().integer(removed);
  if (removed == 0) return Status::ok();

  call.db().changed(key, kTrimEvent);
  const NumberText length(stream_of(*entry).length());
  std::vector<std::string_view> command = {"XTRIM", call.arg(1)};
  add_exact_trim(command, rule.policy, length);
  call.replicate(command);
  return Status::ok();
}

Status xsetid(Call& call) {
  const StreamId id = FW_TRY(to_id(call.arg(2)));
  std::optional<std::uint64_t> entries_added;
  StreamId max_deleted_id;
  for (OptionReader options(call, 3); !options.done();) {
    if (options.take("ENTRIESADDED", 1)) {
      const std::int64_t count = FW_TRY(to_integer(options.next()));
      if (count < 0) return Error{"ERR entries_added must be positive"};
      entries_added = count;
    } else if (options.take("MAXDELETEDID", 1)) {
      max_deleted_id = FW_TRY(to_id(options.next()));
      if (id < max_deleted_id) {
        return Error{"ERR The ID specified in XSETID is smaller than the provided max_deleted_entry_id"};
      }
    } else {
      return errors::kSyntax;
    }
  }

  const Key key = call.key(1);
  const Entry* const entry = FW_TRY(call.db().find_for_write(key, Type::kStream));
  if (entry == nullptr) return errors::kNoSuchKey;
  const StreamSummary old = stream_of(*entry).summary();
  if (id < old.max_deleted_id)
    return Error{"ERR The ID specified in XSETID is smaller than current max_deleted_entry_id"};
  if (old.length > 0 && id < stream_of(*entry).last_entry()->id()) {
    return Error{"ERR The ID specified in XSETID is smaller than the target stream top item"};
  }
  if (entries_added && *entries_added < old.length) {
    return Error{"ERR The entries_added specified in XSETID is smaller than the target stream length"};
  }

  if (max_deleted_id == StreamId{}) max_deleted_id = old.max_deleted_id;
  edit_stream(call, *entry).set_counters(id, entries_added.value_or(old.entries_added), max_deleted_id);
  call.db().changed_unwatched(key, {kStreamEvents, "xsetid"});
  call.reply().ok();
  return Status::ok();
}

constexpr CommandSpec kCommands[] = {
    {.name = "xadd",
     .arity = -5,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .tips = "nondeterministic_output",
     .syntax = "key [NOMKSTREAM] [KEEPREF | DELREF | ACKED] [<MAXLEN | MINID> [= | ~] threshold [LIMIT count]] "
               "<* | id> field value [field value ...]",
     .summary = "Adds an entry at the end of a stream, and may trim its start.",
     .run = xadd},
    {.name = "xtrim",
     .arity = -4,
     .flags = kWrite,
     .keys = {key_at(1, kRW | kDelete)},
     .tips = "nondeterministic_output",
     .syntax = "key <MAXLEN | MINID> [= | ~] threshold [LIMIT count] [KEEPREF | DELREF | ACKED]",
     .summary = "Removes a stream's oldest entries, down to a length or an id.",
     .run = xtrim},
    {.name = "xsetid",
     .arity = -3,
     .flags = kWrite | kDenyOom | kFast,
     .keys = {key_at(1, kRW | kUpdate)},
     .syntax = "key last-id [ENTRIESADDED entries-added] [MAXDELETEDID max-deleted-id]",
     .summary = "Sets a stream's last id and its counters.",
     .run = xsetid},
};

}  // namespace

void add_appending_commands(CommandTable& table) { table.add("stream", kCommands); }

}  // namespace flywheel::streams
