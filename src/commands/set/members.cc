// The commands that work on the members of one set.

#include <algorithm>
#include <string>
#include <vector>

#include "../scanning.h"
#include "set_commands.h"

namespace flywheel::sets {
namespace {

constexpr Event kAddEvent = {kSetEvents, "sadd"};
constexpr Event kRemoveEvent = {kSetEvents, "srem"};
constexpr Event kPopEvent = {kSetEvents, "spop"};

Result<Set> open(const Call& call, const Key& key) {
  return Set(call.db().keyspace(), key, FW_TRY(call.db().find_for_write(key, Type::kSet)), limits_of(call));
}

// These two return how many members changed.
std::size_t add_members(const Call& call, const Key& key, Set& set, Arguments members) {
  const bool is_new = set.entry() == nullptr;
  set.expect(members.size(), members.front());
  std::size_t added = 0;
  for (const std::string_view member : members) {
    added += set.add(member) ? 1 : 0;
  }
  if (is_new) call.db().created(key, *set.entry());
  if (added > 0) call.db().changed(key, kAddEvent);
  return added;
}

std::size_t remove_members(const Call& call, const Key& key, Set& set, Arguments members) {
  std::size_t removed = 0;
  for (const std::string_view member : members) {
    removed += set.remove(member) ? 1 : 0;
  }
  if (removed == 0) return 0;
  call.db().changed(key, kRemoveEvent);
  if (set.size() == 0) call.db().erase(key, *set.entry());
  return removed;
}

// Replies with each of `count` random members, which are fewer than all, and replicates their removal.
void pop_some(Call& call, const Key& key, Set& set, std::size_t count) {
  constexpr std::size_t kMembersPerEffect = 1024;
  std::vector<std::string> popped;
  const auto replicate_popped = [&] {
    std::vector<std::string_view> command = {"SREM", key.name};
    command.insert(command.end(), popped.begin(), popped.end());
    call.replicate(command);
    popped.clear();
  };
  const bool replicating = call.db().replicating();
  set.pop(count, [&](std::string_view member) {
    call.reply().bulk(member);
    if (!replicating) return;
    if (popped.size() == kMembersPerEffect) replicate_popped();
    popped.emplace_back(member);
  });
  if (replicating) replicate_popped();
  call.db().changed(key, kPopEvent);
}

void pop_all(Call& call, const Key& key, const Set& set) {
  set.view().for_each([&](std::string_view member) { call.reply().bulk(member); });
  call.replicate({"DEL", key.name});
  call.db().changed(key, kPopEvent);
  call.db().erase(key, *set.entry());
}

// Replies with each of `count` independent draws.
void reply_draws(Call& call, const SetView& set, std::size_t count) {
  set.draw_while(call.db().store().random(), [&](std::string_view member) {
    call.reply().bulk(member);
    return --count > 0 && !call.reply().overflowed();
  });
}

}  // namespace

Status sadd(Call& call) {
  const Key key = call.key(1);
  Set set = FW_TRY(open(call, key));
  call.reply().integer(add_members(call, key, set, call.args().subspan(2)));
  return Status::ok();
}

Status srem(Call& call) {
  const Key key = call.key(1);
  Set set = FW_TRY(open(call, key));
  call.reply().integer(remove_members(call, key, set, call.args().subspan(2)));
  return Status::ok();
}

Status smove(Call& call) {
  const Key source_key = call.key(1);
  const Key destination_key = call.key(2);
  // Both are looked up, and so may expire, before either is judged.
  Result<Set> source = open(call, source_key);
  Result<Set> destination = open(call, destination_key);
  if (!source) return source.take_status();
  if (source->entry() != nullptr && !destination) return destination.take_status();

  const Arguments member = call.args().subspan(3);
  const bool is_member = source->view().contains(member.front());
  if (is_member && source->entry() != destination->entry()) {
    remove_members(call, source_key, *source, member);
    add_members(call, destination_key, *destination, member);
  }
  call.reply().integer(is_member ? 1 : 0);
  return Status::ok();
}

Status spop(Call& call) {
  if (call.size() > 3) return errors::kSyntax;
  const bool has_count = call.size() == 3;
  const std::size_t most = has_count ? FW_TRY(to_non_negative(call.arg(2))) : 1;
  const Key key = call.key(1);
  Set set = FW_TRY(open(call, key));
  const std::size_t size = set.size();
  const std::size_t count = std::min(most, size);
  if (has_count) {
    call.reply().set(count);
  } else if (count == 0) {
    call.reply().null();
  }
  if (count > 0) count < size ? pop_some(call, key, set, count) : pop_all(call, key, set);
  return Status::ok();
}

Status scard(Call& call) {
  call.reply().integer(FW_TRY(read(call, 1)).size());
  return Status::ok();
}

Status sismember(Call& call) {
  call.reply().integer(FW_TRY(read(call, 1)).contains(call.arg(2)) ? 1 : 0);
  return Status::ok();
}

Status smismember(Call& call) {
  const SetView set = FW_TRY(read(call, 1));
  call.reply().array(call.size() - 2);
  for (const std::string_view member : call.args().subspan(2)) {
    call.reply().integer(set.contains(member) ? 1 : 0);
  }
  return Status::ok();
}

Status smembers(Call& call) {
  reply_members(call.reply(), FW_TRY(read(call, 1)));
  return Status::ok();
}

Status srandmember(Call& call) {
  if (call.size() > 3) return errors::kSyntax;
  if (call.size() == 2) {
    const SetView set = FW_TRY(read(call, 1));
    set.empty() ? call.reply().null() : reply_draws(call, set, 1);
    return Status::ok();
  }
  const std::int64_t count = FW_TRY(to_integer_between(call.arg(2), -kInt64Max, kInt64Max));
  const SetView set = FW_TRY(read(call, 1));
  if (count < 0 && !set.empty()) {
    if (-count > kMostRepeatedPicks) return errors::kOutOfRange;
    call.reply().array(-count);
    reply_draws(call, set, -count);
    return Status::ok();
  }
  const std::size_t picks = std::min<std::size_t>(count, set.size());
  call.reply().array(picks);
  set.sample(call.db().store().random(), picks, [&](std::string_view member) { call.reply().bulk(member); });
  return Status::ok();
}

Status sscan(Call& call) {
  const std::uint64_t cursor = FW_TRY(to_cursor(call.arg(2)));
  const SetView set = FW_TRY(read(call, 1));
  const ScanOptions options = set.empty() ? ScanOptions() : FW_TRY(read_scan_options(call, Type::kSet));
  Reply& reply = call.reply();
  if (const Table* const table = set.table()) {
    const ScanPage page = scan_members(*table, cursor, options);
    reply_cursor(reply, page.cursor);
    reply.array(page.entries.size());
    for (const Entry* const member : page.entries) {
      reply.bulk(member->name());
    }
    return Status::ok();
  }
  reply_cursor(reply, 0);
  const Reply::Deferred head = reply.defer();
  std::size_t selected = 0;
  set.for_each([&](std::string_view member) {
    if (!options.selects(member)) return;
    reply.bulk(member);
    ++selected;
  });
  reply.finish_array(head, selected);
  return Status::ok();
}

}  // namespace flywheel::sets
