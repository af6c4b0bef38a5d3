// The commands that reach the items of a list by index or by value.

#include <cstdlib>
#include <optional>
#include <vector>

#include "list_commands.h"

namespace flywheel::lists {
namespace {

constexpr std::size_t kUnlimited = kInt64Max;

Result<ListView> read(const Call& call) { return ListView(FW_TRY(call.db().find(call.key(1), Type::kList))); }

// A negative index counts from the back.
std::optional<std::size_t> resolve(std::int64_t index, std::size_t size) {
  const std::size_t position = index < 0 ? size + index : index;
  return position < size ? std::optional(position) : std::nullopt;
}

void reply_items(Reply& reply, const ListView& list, IndexRange range) {
  list.for_each(ListEnd::kFront, range.first, range.count, [&](std::string_view item) { reply.bulk(item); });
}

struct Search {
  std::int64_t rank = 1;
  std::optional<std::size_t> count;  // If given, the indexes come as an array.
  std::size_t most_compared = kUnlimited;
};

// For these options 0 means no limit.
Result<std::size_t> to_limit(std::string_view text, Error error) {
  const std::size_t limit = FW_TRY(to_non_negative(text, error));
  return limit > 0 ? limit : kUnlimited;
}

Result<Search> read_search(const Call& call) {
  Search search;
  for (OptionReader options(call, 3); !options.done();) {
    if (options.take("RANK", 1)) {
      search.rank = FW_TRY(to_integer_between(options.next(), -kInt64Max, kInt64Max));
      if (search.rank == 0) {
        return Error{
            "ERR RANK can't be zero: use 1 to start from the first match, 2 from the second ... or use negative to "
            "start from the end of the list"};
      }
    } else if (options.take("COUNT", 1)) {
      search.count = FW_TRY(to_limit(options.next(), {"ERR COUNT can't be negative"}));
    } else if (options.take("MAXLEN", 1)) {
      search.most_compared = FW_TRY(to_limit(options.next(), {"ERR MAXLEN can't be negative"}));
    } else {
      return errors::kSyntax;
    }
  }
  return search;
}

}  // namespace

Status llen(Call& call) {
  call.reply().integer(FW_TRY(read(call)).size());
  return Status::ok();
}

Status lindex(Call& call) {
  const ListView list = FW_TRY(read(call));
  const std::int64_t index = list.entry() != nullptr ? FW_TRY(to_integer(call.arg(2))) : 0;
  if (const std::optional<std::size_t> position = resolve(index, list.size())) {
    reply_items(call.reply(), list, {.first = *position, .count = 1});
  } else {
    call.reply().null();
  }
  return Status::ok();
}

Status lrange(Call& call) {
  const std::int64_t start = FW_TRY(to_integer(call.arg(2)));
  const std::int64_t stop = FW_TRY(to_integer(call.arg(3)));
  const ListView list = FW_TRY(read(call));
  const IndexRange range = select_range(start, stop, list.size());
  call.reply().array(range.count);
  reply_items(call.reply(), list, range);
  return Status::ok();
}

Status lpos(Call& call) {
  const Search search = FW_TRY(read_search(call));
  const ListView list = FW_TRY(read(call));
  std::int64_t matches = 0;
  std::vector<std::size_t> indexes;
  const ListEnd from = search.rank > 0 ? ListEnd::kFront : ListEnd::kBack;
  list.find(call.arg(2), from, search.most_compared, [&](std::size_t index) {
    if (++matches >= std::abs(search.rank)) indexes.push_back(index);
    return indexes.size() < search.count.value_or(1);
  });
  if (search.count) {
    call.reply().array(indexes.size());
  } else if (indexes.empty()) {
    call.reply().null();
  }
  for (const std::size_t index : indexes) {
    call.reply().integer(index);
  }
  return Status::ok();
}

Status lset(Call& call) {
  const Key key = call.key(1);
  List list = FW_TRY(open(call, key));
  if (list.entry() == nullptr) return errors::kNoSuchKey;
  const std::int64_t index = FW_TRY(to_integer(call.arg(2)));
  std::optional<std::size_t> position = resolve(index, list.size());
  // Redis and Valkey both read only the low 32 bits of this index.
  if (!position) position = resolve(static_cast<std::int32_t>(index), list.size());
  if (!position) return Error{"ERR index out of range"};
  list.replace(*position, call.arg(3));
  call.db().changed(key, {kListEvents, "lset"});
  call.reply().ok();
  return Status::ok();
}

Status linsert(Call& call) {
  const bool after = equals_ignore_case(call.arg(2), "AFTER");
  if (!after && !equals_ignore_case(call.arg(2), "BEFORE")) return errors::kSyntax;
  const Key key = call.key(1);
  List list = FW_TRY(open(call, key));
  std::optional<std::size_t> pivot;
  list.find(call.arg(3), ListEnd::kFront, kUnlimited, [&](std::size_t index) {
    pivot = index;
    return false;
  });
  if (!pivot) {
    call.reply().integer(list.entry() != nullptr ? -1 : 0);
    return Status::ok();
  }
  after ? list.insert_after(*pivot, call.arg(4)) : list.insert_before(*pivot, call.arg(4));
  call.db().changed(key, {kListEvents, "linsert"});
  call.reply().integer(list.size());
  return Status::ok();
}

Status lrem(Call& call) {
  const std::int64_t count = FW_TRY(to_integer_between(call.arg(2), -kInt64Max, kInt64Max));
  const Key key = call.key(1);
  List list = FW_TRY(open(call, key));
  const ListEnd from = count >= 0 ? ListEnd::kFront : ListEnd::kBack;
  const std::size_t removed = list.remove(call.arg(3), from, count != 0 ? std::abs(count) : kUnlimited);
  if (removed > 0) shrunk(call, key, list, {kListEvents, "lrem"});
  call.reply().integer(removed);
  return Status::ok();
}

Status ltrim(Call& call) {
  const std::int64_t start = FW_TRY(to_integer(call.arg(2)));
  const std::int64_t stop = FW_TRY(to_integer(call.arg(3)));
  const Key key = call.key(1);
  List list = FW_TRY(open(call, key));
  if (list.entry() != nullptr) {
    const IndexRange kept = select_range(start, stop, list.size());
    list.drop(ListEnd::kFront, kept.first);
    list.drop(ListEnd::kBack, list.size() - kept.count);
    shrunk(call, key, list, {kListEvents, "ltrim"});
  }
  call.reply().ok();
  return Status::ok();
}

}  // namespace flywheel::lists
