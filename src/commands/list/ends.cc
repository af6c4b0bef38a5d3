// The commands that work at the ends of lists, and their blocking forms.

#include <algorithm>
#include <optional>
#include <string>

#include "../multi_pop.h"
#include "list_commands.h"

namespace flywheel::lists {
namespace {

constexpr ListEnd kLeft = ListEnd::kFront;
constexpr ListEnd kRight = ListEnd::kBack;

constexpr Event push_event(ListEnd end) { return {kListEvents, end == kLeft ? "lpush" : "rpush"}; }
constexpr Event pop_event(ListEnd end) { return {kListEvents, end == kLeft ? "lpop" : "rpop"}; }
constexpr std::string_view pop_command(ListEnd end) { return end == kLeft ? "LPOP" : "RPOP"; }
constexpr std::string_view name_of(ListEnd end) { return end == kLeft ? "LEFT" : "RIGHT"; }

Result<ListEnd> to_end(std::string_view text) {
  if (equals_ignore_case(text, name_of(kLeft))) return kLeft;
  if (equals_ignore_case(text, name_of(kRight))) return kRight;
  return errors::kSyntax;
}

void push_items(const Call& call, const Key& key, List& list, ListEnd end, Arguments items) {
  const bool is_new = list.entry() == nullptr;
  list.push(end, items);
  if (is_new) call.db().created(key, *list.entry());
  call.db().changed(key, push_event(end));
}

// Replies with each item. Requires that there are so many.
void pop_items(Call& call, const Key& key, List& list, ListEnd end, std::size_t count) {
  list.for_each(end, 0, count, [&](std::string_view item) { call.reply().bulk(item); });
  list.drop(end, count);
  shrunk(call, key, list, pop_event(end));
}

enum class IfAbsent : bool { kCreate, kIgnore };

Status push(Call& call, ListEnd end, IfAbsent if_absent) {
  const Key key = call.key(1);
  List list = FW_TRY(open(call, key));
  if (list.entry() != nullptr || if_absent == IfAbsent::kCreate)
    push_items(call, key, list, end, call.args().subspan(2));
  call.reply().integer(list.size());
  return Status::ok();
}

Status pop(Call& call, ListEnd end) {
  if (call.size() > 3) return errors::wrong_arity(call.name());
  const bool has_count = call.size() == 3;
  const std::size_t most = has_count ? FW_TRY(to_non_negative(call.arg(2))) : 1;
  const Key key = call.key(1);
  List list = FW_TRY(open(call, key));
  if (list.entry() == nullptr) {
    has_count ? call.reply().null_array() : call.reply().null();
    return Status::ok();
  }
  const std::size_t count = std::min(most, list.size());
  if (has_count) call.reply().array(count);
  if (count > 0) pop_items(call, key, list, end, count);
  return Status::ok();
}

// A pop from the first of several keys that holds a list.
struct PopRequest {
  std::size_t first_key;
  std::size_t key_count;
  ListEnd end;
  std::optional<std::size_t> count;        // If given, the items come as an array.
  std::optional<std::int64_t> timeout_ms;  // If given, it blocks.
};

Status pop_from_first(Call& call, const PopRequest& request) {
  for (std::size_t index = request.first_key; index < request.first_key + request.key_count; ++index) {
    const Key key = call.key(index);
    List list = FW_TRY(open(call, key));
    if (list.entry() == nullptr) continue;
    const std::size_t count = std::min(request.count.value_or(1), list.size());
    call.reply().array(2);
    call.reply().bulk(key.name);
    if (request.count) {
      call.reply().array(count);
      call.replicate({pop_command(request.end), key.name, NumberText(count)});
    } else {
      call.replicate({pop_command(request.end), key.name});
    }
    pop_items(call, key, list, request.end, count);
    return Status::ok();
  }
  if (request.timeout_ms && call.may_block()) {
    return call.block({.keys = call.args().subspan(request.first_key, request.key_count),
                       .type = Type::kList,
                       .timeout_ms = *request.timeout_ms});
  }
  call.reply().null_array();
  return Status::ok();
}

Status blocking_pop(Call& call, ListEnd end) {
  const std::int64_t timeout_ms = FW_TRY(to_timeout_from_seconds(call, call.args().back()));
  return pop_from_first(call, {.first_key = 1, .key_count = call.size() - 2, .end = end, .timeout_ms = timeout_ms});
}

// `at` is where numkeys is.
Result<PopRequest> read_pop_request(const Call& call, std::size_t at) {
  const MultiPop pop = FW_TRY(read_multi_pop(call, at, name_of(kLeft), name_of(kRight)));
  return PopRequest{.first_key = at + 1,
                    .key_count = pop.keys.size(),
                    .end = pop.from_first_end ? kLeft : kRight,
                    .count = pop.count};
}

// Moves an item from the list at argument 1 to the one at argument 2. Given a timeout, it blocks.
Status move(Call& call, ListEnd from, ListEnd to, std::optional<std::int64_t> timeout_ms = std::nullopt) {
  const Key source_key = call.key(1);
  List source = FW_TRY(open(call, source_key));
  if (source.entry() == nullptr) {
    if (timeout_ms && call.may_block()) {
      return call.block({.keys = call.args().subspan(1, 1), .type = Type::kList, .timeout_ms = *timeout_ms});
    }
    call.reply().null();
    return Status::ok();
  }
  const Key destination_key = call.key(2);
  List other = FW_TRY(open(call, destination_key));
  List& destination = other.entry() == source.entry() ? source : other;

  std::string item;
  source.for_each(from, 0, 1, [&](std::string_view text) { item = text; });
  source.drop(from, 1);
  const std::string_view pushed = item;
  push_items(call, destination_key, destination, to, {&pushed, 1});
  shrunk(call, source_key, source, pop_event(from));
  call.reply().bulk(pushed);
  if (timeout_ms) call.replicate({"LMOVE", source_key.name, destination_key.name, name_of(from), name_of(to)});
  return Status::ok();
}

}  // namespace

Status lpush(Call& call) { return push(call, kLeft, IfAbsent::kCreate); }
Status rpush(Call& call) { return push(call, kRight, IfAbsent::kCreate); }
Status lpushx(Call& call) { return push(call, kLeft, IfAbsent::kIgnore); }
Status rpushx(Call& call) { return push(call, kRight, IfAbsent::kIgnore); }

Status lpop(Call& call) { return pop(call, kLeft); }
Status rpop(Call& call) { return pop(call, kRight); }
Status blpop(Call& call) { return blocking_pop(call, kLeft); }
Status brpop(Call& call) { return blocking_pop(call, kRight); }

Status lmpop(Call& call) { return pop_from_first(call, FW_TRY(read_pop_request(call, 1))); }

Status blmpop(Call& call) {
  PopRequest request = FW_TRY(read_pop_request(call, 2));
  request.timeout_ms = FW_TRY(to_timeout_from_seconds(call, call.arg(1)));
  return pop_from_first(call, request);
}

Status lmove(Call& call) {
  const ListEnd from = FW_TRY(to_end(call.arg(3)));
  const ListEnd to = FW_TRY(to_end(call.arg(4)));
  return move(call, from, to);
}

Status blmove(Call& call) {
  const ListEnd from = FW_TRY(to_end(call.arg(3)));
  const ListEnd to = FW_TRY(to_end(call.arg(4)));
  return move(call, from, to, FW_TRY(to_timeout_from_seconds(call, call.arg(5))));
}

Status rpoplpush(Call& call) { return move(call, kRight, kLeft); }

Status brpoplpush(Call& call) { return move(call, kRight, kLeft, FW_TRY(to_timeout_from_seconds(call, call.arg(3)))); }

}  // namespace flywheel::lists
