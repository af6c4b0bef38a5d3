// Intersections, unions and differences.

#include <algorithm>
#include <span>
#include <vector>

#include "../storing.h"
#include "set_commands.h"

namespace flywheel::sets {
namespace {

using Sources = std::span<SetView>;
// Visits the members of its result, and may reorder the sources.
using Operation = void (*)(Store& store, Sources sources, SetView::Visit visit);

Result<std::vector<SetView>> read_sources(const Call& call, std::size_t first, std::size_t end) {
  std::vector<SetView> sources;
  sources.reserve(end - first);
  for (std::size_t index = first; index < end; ++index) {
    sources.push_back(FW_TRY(read(call, index)));
  }
  return sources;
}

// Visits each member once, until `visit` returns false.
void intersect_while(Sources sources, FunctionRef<bool(std::string_view)> visit) {
  // The smallest has the fewest candidates, and the next smallest are the likeliest to turn one down.
  std::ranges::sort(sources, {}, &SetView::size);
  sources.front().for_each_while([&](std::string_view member) {
    const auto has_member = [&](const SetView& other) { return other.contains(member); };
    return !std::ranges::all_of(sources.subspan(1), has_member) || visit(member);
  });
}

void intersect(Store& /*store*/, Sources sources, SetView::Visit visit) {
  intersect_while(sources, [&](std::string_view member) {
    visit(member);
    return true;
  });
}

// Alone among the operations, it may visit a member more than once.
void unite(Store& /*store*/, Sources sources, SetView::Visit visit) {
  for (const SetView& source : sources) {
    source.for_each(visit);
  }
}

SetBuilder gather(Store& store, Operation operation, Sources sources) {
  SetBuilder result(store);
  operation(store, sources, [&](std::string_view member) { result.add(member); });
  return result;
}

void subtract(Store& store, Sources sources, SetView::Visit visit) {
  const SetView& first = sources.front();
  const auto visit_absent_from = [&](std::span<const SetView> others) {
    first.for_each([&](std::string_view member) {
      if (std::ranges::none_of(others, [&](const SetView& other) { return other.contains(member); })) visit(member);
    });
  };
  // Asking each of many small sets about each member would take more than linear time, so those are merged first.
  const Sources others = sources.subspan(1);
  std::size_t others_size = 0;
  for (const SetView& other : others) {
    others_size += other.size();
  }
  if (first.size() * others.size() <= 2 * (first.size() + others_size)) {
    visit_absent_from(others);
    return;
  }
  const SetBuilder merged = gather(store, unite, others);
  const SetView merged_view = merged.view();
  visit_absent_from({&merged_view, 1});
}

Status reply_result(Call& call, Operation operation) {
  std::vector<SetView> sources = FW_TRY(read_sources(call, 1, call.size()));
  const Reply::Deferred head = call.reply().defer();
  std::size_t size = 0;
  operation(call.db().store(), sources, [&](std::string_view member) {
    call.reply().bulk(member);
    ++size;
  });
  call.reply().finish_set(head, size);
  return Status::ok();
}

Status store_result_of(Call& call, Operation operation) {
  std::vector<SetView> sources = FW_TRY(read_sources(call, 2, call.size()));
  SetBuilder result = gather(call.db().store(), operation, sources);
  const Key key = call.key(1);
  store_result(call, key, result.view().size(), {kSetEvents, call.name()}, [&](const Entry* old) {
    return Set::put(call.db().keyspace(), key, old, std::move(result), limits_of(call));
  });
  return Status::ok();
}

}  // namespace

Status sinter(Call& call) { return reply_result(call, intersect); }
Status sdiff(Call& call) { return reply_result(call, subtract); }

Status sunion(Call& call) {
  std::vector<SetView> sources = FW_TRY(read_sources(call, 1, call.size()));
  reply_members(call.reply(), gather(call.db().store(), unite, sources).smallest_view(limits_of(call)));
  return Status::ok();
}

Status sinterstore(Call& call) { return store_result_of(call, intersect); }
Status sunionstore(Call& call) { return store_result_of(call, unite); }
Status sdiffstore(Call& call) { return store_result_of(call, subtract); }

Status sintercard(Call& call) {
  const std::size_t keys =
      FW_TRY(to_integer_between(call.arg(1), 1, kInt64Max, {"ERR numkeys should be greater than 0"}));
  if (keys > call.size() - 2) return Error{"ERR Number of keys can't be greater than number of args"};
  std::int64_t limit = 0;  // None.
  for (OptionReader options(call, 2 + keys); !options.done();) {
    if (!options.take("LIMIT", 1)) return errors::kSyntax;
    limit = FW_TRY(to_non_negative(options.next(), {"ERR LIMIT can't be negative"}));
  }
  std::vector<SetView> sources = FW_TRY(read_sources(call, 2, 2 + keys));
  std::int64_t size = 0;
  intersect_while(sources, [&](std::string_view /*member*/) { return ++size != limit; });
  call.reply().integer(size);
  return Status::ok();
}

}  // namespace flywheel::sets
