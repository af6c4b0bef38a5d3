#include "flywheel/store/set/set.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "big_set.h"
#include "packed_set.h"

namespace flywheel {
namespace {

// No setting keeps a set in its entry beyond this.
constexpr std::size_t kLargestBody = kGiB;

// The body of Form::kIntegerSet, if the members are suitable.
std::optional<std::string> as_integers(const SetView& set, const SetLimits& limits) {
  if (set.size() > std::min(limits.integers, kLargestBody / sizeof(std::int64_t))) return std::nullopt;
  std::vector<std::int64_t> integers;
  std::size_t width = 1;
  set.for_each_while([&](std::string_view member) {
    const std::optional<std::int64_t> integer = parse_int64(member);
    if (!integer) return false;
    integers.push_back(*integer);
    width = std::max(width, IntegerSet::width_for(*integer));
    return true;
  });
  if (integers.size() != set.size()) return std::nullopt;
  std::ranges::sort(integers);
  return IntegerSet::encode(integers, width);
}

// The body of Form::kPackedSet, if the members are suitable.
std::optional<std::string> as_packed(const SetView& set, const SetLimits& limits) {
  if (set.size() > limits.packed_members) return std::nullopt;
  std::string body;
  PackedSet::Count count = 0;
  set.for_each_while([&](std::string_view member) {
    if (member.size() > limits.packed_member_bytes || body.size() + member.size() > kLargestBody) return false;
    const PackedItem item(member);
    body.resize(body.size() + item.size());
    item.write(body.data() + body.size() - item.size());
    ++count;
    return true;
  });
  if (count != set.size()) return std::nullopt;
  body += bytes_of(count);
  return body;
}

}  // namespace

SetBuilder::SetBuilder(Store& store) : members_(make_collection<BigSet>(store, std::size_t{0})) {}

void SetBuilder::add(std::string_view member) { members_.as<BigSet>().add(member); }

SetView SetBuilder::view() const { return SetView(members_.as<BigSet>()); }

SetView SetBuilder::smallest_view(const SetLimits& limits) {
  std::optional<std::string> body = as_integers(view(), limits);
  const Form form = body ? Form::kIntegerSet : Form::kPackedSet;
  if (!body) body = as_packed(view(), limits);
  if (!body) return view();
  body_ = std::move(*body);
  return {form, body_};
}

void Set::expect(std::size_t count, std::string_view first) {
  if (entry_ == nullptr) {
    if (count <= limits_.integers && parse_int64(first)) {
      become(Form::kIntegerSet, IntegerSet::encode({}, 1));
    } else if (count <= limits_.packed_members) {
      become(Form::kPackedSet, bytes_of(PackedSet::Count{0}));
    } else {
      become_big(count);
    }
    return;
  }
  const Form form = form_of(*entry_);
  if (form != Form::kObject && count > (form == Form::kIntegerSet ? limits_.integers : limits_.packed_members)) {
    become_big(count);
  }
}

bool Set::add(std::string_view member) {
  if (entry_ == nullptr) expect(1, member);
  switch (form_of(*entry_)) {
    case Form::kIntegerSet:
      return add_to_integers(member);
    case Form::kPackedSet:
      return add_to_packed(member);
    default:
      return edit_big().add(member);
  }
}

bool Set::add_to_integers(std::string_view member) {
  const IntegerSet set(body_of(*entry_));
  const std::optional<std::int64_t> integer = parse_int64(member);
  if (!integer) {
    if (const std::optional<std::string> body = as_packed(view(), limits_)) {
      become(Form::kPackedSet, *body);
    } else {
      become_big(set.size() + 1);
    }
    return add(member);
  }

  const IntegerSet::Place place = set.find(*integer);
  if (place.found) return false;
  if (set.size() >= limits_.integers || set.size() >= kLargestBody / sizeof(std::int64_t)) {
    become_big(set.size() + 1);
    return add(member);
  }
  const std::size_t width = std::max(set.width(), IntegerSet::width_for(*integer));
  if (width > set.width()) {
    std::vector<std::int64_t> integers(set.size());
    for (std::size_t index = 0; index < integers.size(); ++index) {
      integers[index] = set[index];
    }
    become(Form::kIntegerSet, IntegerSet::encode(integers, width));
  }
  const std::size_t offset = IntegerSet(body_of(*entry_)).offset_of(place.index);
  copy_bytes(keyspace_.splice_body(key_, entry_, offset, 0, width), bytes_of(*integer).substr(0, width));
  return true;
}

bool Set::add_to_packed(std::string_view member) {
  const PackedSet set(body_of(*entry_));
  const PackedItem item(member);
  if (set.find(item) != nullptr) return false;
  const auto items_bytes = static_cast<std::size_t>(set.end() - set.begin());
  if (set.size() >= limits_.packed_members || member.size() > limits_.packed_member_bytes ||
      items_bytes + member.size() > kLargestBody) {
    become_big(set.size() + 1);
    return add(member);
  }
  const auto count = static_cast<PackedSet::Count>(set.size() + 1);
  store(item.write(keyspace_.splice_body(key_, entry_, items_bytes, sizeof(count), item.size() + sizeof(count))),
        count);
  return true;
}

bool Set::remove(std::string_view member) {
  if (entry_ == nullptr) return false;
  if (form_of(*entry_) == Form::kObject) return edit_big().remove(member);
  if (form_of(*entry_) == Form::kPackedSet) {
    const char* const item = PackedSet(body_of(*entry_)).find(PackedItem(member));
    if (item != nullptr) remove_packed(item);
    return item != nullptr;
  }
  const std::optional<std::int64_t> integer = parse_int64(member);
  if (!integer) return false;
  const IntegerSet::Place place = IntegerSet(body_of(*entry_)).find(*integer);
  if (place.found) remove_integer(place.index);
  return place.found;
}

void Set::remove_integer(std::size_t index) {
  const IntegerSet set(body_of(*entry_));
  keyspace_.splice_body(key_, entry_, set.offset_of(index), set.width(), 0);
}

void Set::remove_packed(const char* item) {
  const PackedSet set(body_of(*entry_));
  const auto count = static_cast<PackedSet::Count>(set.size() - 1);
  const auto bytes_after = static_cast<std::size_t>(set.end() - item) - packed_size_at(item);
  char* const gap =
      keyspace_.splice_body(key_, entry_, static_cast<std::size_t>(item - set.begin()), packed_size_at(item), 0);
  store(gap + bytes_after, count);
}

void Set::pop(std::size_t count, SetView::Visit visit) {
  // When few remain it is quicker to copy those, and they may fit the entry again.
  const std::size_t kept = size() - count;
  if (count > 1 && kept * 5 <= count && form_of(*entry_) == Form::kObject) {
    keep_random(kept, visit);
    return;
  }
  for (; count > 0; --count) {
    pop_one(visit);
  }
}

void Set::pop_one(SetView::Visit visit) {
  Random& random = keyspace_.store().random();
  if (form_of(*entry_) == Form::kObject) {
    BigSet& set = edit_big();
    const Entry& member = *set.table().random_entry();
    visit(member.name());
    set.erase(member);
  } else if (form_of(*entry_) == Form::kPackedSet) {
    const PackedSet set(body_of(*entry_));
    const char* const item = set.item_at(random.below(set.size()));
    visit(UnpackedItem(item).view());
    remove_packed(item);
  } else {
    const IntegerSet set(body_of(*entry_));
    const std::size_t index = random.below(set.size());
    visit(NumberText(set[index]));
    remove_integer(index);
  }
}

void Set::keep_random(std::size_t kept, SetView::Visit visit_others) {
  SetBuilder rest(keyspace_.store());
  view().sample(keyspace_.store().random(), kept, [&](std::string_view member) { rest.add(member); });
  const SetView remaining = rest.view();
  view().for_each([&](std::string_view member) {
    if (!remaining.contains(member)) visit_others(member);
  });
  if (const std::optional<std::string> body = as_packed(remaining, limits_)) {
    become(Form::kPackedSet, *body);
  } else {
    entry_ = keyspace_.put_object(key_, entry_, std::move(rest.members_), deadline_ms());
  }
}

const Entry* Set::put(Keyspace& keyspace, const Key& key, const Entry* old, SetBuilder members,
                      const SetLimits& limits) {
  const SetView smallest = members.smallest_view(limits);
  if (smallest.big_ == nullptr) return keyspace.put_packed(key, old, smallest.form_, smallest.body_, kNoDeadline);
  return keyspace.put_object(key, old, std::move(members.members_), kNoDeadline);
}

void Set::become(Form form, std::string_view body) {
  entry_ = keyspace_.put_packed(key_, entry_, form, body, deadline_ms());
}

void Set::become_big(std::size_t expected_size) {
  CollectionRef big = make_collection<BigSet>(keyspace_.store(), std::max(expected_size, size()));
  view().for_each([&](std::string_view member) { big.as<BigSet>().add(member); });
  entry_ = keyspace_.put_object(key_, entry_, std::move(big), deadline_ms());
}

BigSet& Set::edit_big() { return static_cast<BigSet&>(keyspace_.edit_object(*entry_)); }

}  // namespace flywheel
