#include "flywheel/store/collection_builder.h"

#include <algorithm>
#include <array>
#include <bit>

#include "flywheel/store/prefetch_batch.h"
#include "hash/big_hash.h"
#include "hash/packed_hash.h"
#include "list/big_list.h"
#include "list/packed_list.h"
#include "set/big_set.h"
#include "set/packed_set.h"
#include "sorted_set/big_sorted_set.h"
#include "sorted_set/packed_sorted_set.h"

namespace flywheel {
namespace {

constexpr std::size_t kBatchSize = PrefetchBatch::kCapacity;
// A longer element of a big collection is not worth copying for the sake of a prefetch.
constexpr std::size_t kLongestWaiting = kKiB;
// Whatever the limits allow, packing is done in one go and must fit an entry.
constexpr std::size_t kMostWaiting = PackedHash::kMostFields;
constexpr std::size_t kMostWaitingBytes = 256 * kMiB;
// The most by which packing lengthens an element: two lengths and a deadline.
constexpr std::size_t kMostFrameBytes = 19;

// Writes a packed body into a string.
class BodyWriter {
 public:
  BodyWriter(std::string& body, std::size_t most_bytes) : body_(body) {
    body_.resize(most_bytes);
    at_ = body_.data();
  }
  ~BodyWriter() { body_.resize(static_cast<std::size_t>(at_ - body_.data())); }

  void bytes(std::string_view bytes) { at_ = copy_bytes(at_, bytes); }
  void item(const PackedItem& item) { at_ = item.write(at_); }
  Extent item(const ListItem& item) { return item.write(std::exchange(at_, at_ + item.size())); }

 private:
  std::string& body_;
  char* at_;
};

}  // namespace

void CollectionBuilder::begin(Type type, std::size_t expected_size) {
  type_ = type;
  expected_size_ = std::min(expected_size, kMostWaiting);
  has_repeats_ = false;
  big_ = {};
  text_.clear();
  waiting_.clear();
  integers_.clear();
  longest_name_ = 0;
}

void CollectionBuilder::add(const Element& element) {
  if (!big_ && !stays_packed_with(element)) become_big();
  if (big_ && type_ == Type::kList) {
    big_.as<BigList>().items().push(ListEnd::kBack, ListItem(element.name));
    return;
  }
  if (big_ && element.name.size() + element.value.size() > kLongestWaiting) {
    insert(store_.hasher().member(element.name), element);
    return;
  }
  waiting_.push_back({.offset = text_.size(),
                      .name_size = static_cast<std::uint32_t>(element.name.size()),
                      .value_size = static_cast<std::uint32_t>(element.value.size()),
                      .deadline_ms = element.deadline_ms,
                      .score = element.score});
  text_ += element.name;
  if (!element.value.empty()) text_ += element.value;
  if (big_ && waiting_.size() == kBatchSize) insert_waiting();
}

void CollectionBuilder::add_integer(std::int64_t member) {
  if (!big_ && integers_.size() < std::min(limits_.set.integers, kMostWaiting)) {
    integers_.push_back(member);
    return;
  }
  if (!big_) become_big();
  for (const std::int64_t earlier : std::exchange(integers_, {})) {
    add({.name = NumberText(earlier)});
  }
  add({.name = NumberText(member)});
}

bool CollectionBuilder::finish(DetachedValue& value) {
  value.clear();
  if (!big_ && !integers_.empty() && integers_.size() >= waiting_.size()) return pack_integers(value);
  if (!big_) return waiting_.empty() || pack(value);
  insert_waiting();
  if (has_repeats_) return false;
  if (type_ == Type::kHash) value.alarm_ms = big_.as<BigHash>().alarm_ms();
  value.shape = DetachedValue::Shape::kObject;
  value.object = std::exchange(big_, {});
  return true;
}

Element CollectionBuilder::element_of(const Waiting& waiting) const {
  return {.name = name_of(waiting),
          .value = {text_.data() + waiting.offset + waiting.name_size, waiting.value_size},
          .deadline_ms = waiting.deadline_ms,
          .score = waiting.score};
}

bool CollectionBuilder::stays_packed_with(const Element& element) {
  const std::size_t count = waiting_.size() + 1;
  const std::size_t bytes = text_.size() + element.name.size() + element.value.size();
  if (count > kMostWaiting || bytes > kMostWaitingBytes) return false;
  switch (type_) {
    case Type::kHash:
      return count <= limits_.hash.fields &&
             std::max(element.name.size(), element.value.size()) <= limits_.hash.item_bytes;
    case Type::kSortedSet:
      return count <= limits_.sorted_set.members && element.name.size() <= limits_.sorted_set.name_bytes;
    case Type::kSet:
      longest_name_ = std::max(longest_name_, element.name.size());
      if (integers_.size() == waiting_.size()) {
        if (const std::optional<std::int64_t> integer = parse_int64(element.name)) integers_.push_back(*integer);
      }
      if (integers_.size() == count) return count <= limits_.set.integers;
      return count <= limits_.set.packed_members && longest_name_ <= limits_.set.packed_member_bytes;
    default:
      // A listpack takes at least a third of what integers do as text. pack_list() measures it exactly.
      return packed_list::is_within(limits_.list, count, std::max(bytes / 3, 2 * count), 1);
  }
}

void CollectionBuilder::become_big() {
  switch (type_) {
    case Type::kHash:
      big_ = make_collection<BigHash>(store_, expected_size_);
      break;
    case Type::kSortedSet:
      big_ = make_collection<BigSortedSet>(store_, expected_size_);
      break;
    case Type::kSet:
      big_ = make_collection<BigSet>(store_, expected_size_);
      break;
    default:
      big_ = make_collection<BigList>(store_, ItemRun());
      for (const Waiting& waiting : waiting_) {
        big_.as<BigList>().items().push(ListEnd::kBack, ListItem(name_of(waiting)));
      }
      waiting_.clear();
  }
  insert_waiting();
}

void CollectionBuilder::insert_waiting() {
  std::array<KeyHash, kBatchSize> hashes;
  for (std::span<const Waiting> rest = waiting_; !rest.empty();) {
    const std::size_t count = std::min(rest.size(), kBatchSize);
    PrefetchBatch batch;
    for (std::size_t index = 0; index < count; ++index) {
      hashes[index] = store_.hasher().member(name_of(rest[index])).hash;
      batch.add(*big_->name_table(), hashes[index]);
    }
    batch.load_buckets();
    for (std::size_t index = 0; index < count; ++index) {
      insert({name_of(rest[index]), hashes[index]}, element_of(rest[index]));
    }
    rest = rest.subspan(count);
  }
  waiting_.clear();
  text_.clear();
}

void CollectionBuilder::insert(const Key& member, const Element& element) {
  if (type_ == Type::kSet) {
    if (!big_.as<BigSet>().add(member)) has_repeats_ = true;
  } else if (type_ == Type::kHash && big_.as<BigHash>().fields().find(member) == nullptr) {
    big_.as<BigHash>().put(member, nullptr, element.value, element.deadline_ms);
  } else if (type_ == Type::kSortedSet && big_.as<BigSortedSet>().members().find(member) == nullptr) {
    big_.as<BigSortedSet>().put(member, nullptr, element.score);
  } else {
    has_repeats_ = true;
  }
}

// `seen_` is an open-addressed table of places in `waiting_`, counted from 1.
bool CollectionBuilder::has_repeated_name() {
  seen_.assign(std::bit_ceil(waiting_.size() * 4), 0);
  const std::size_t mask = seen_.size() - 1;
  for (std::uint32_t index = 0; index < waiting_.size(); ++index) {
    const std::string_view name = name_of(waiting_[index]);
    std::size_t at = store_.hasher()(name) & mask;
    for (; seen_[at] != 0; at = (at + 1) & mask) {
      if (name_of(waiting_[seen_[at] - 1]) == name) return true;
    }
    seen_[at] = index + 1;
  }
  return false;
}

bool CollectionBuilder::pack(DetachedValue& value) {
  if (type_ != Type::kList && has_repeated_name()) return false;
  value.shape = DetachedValue::Shape::kPacked;
  switch (type_) {
    case Type::kHash:
      pack_hash(value);
      break;
    case Type::kSortedSet:
      pack_sorted_set(value);
      break;
    case Type::kSet:
      pack_set(value);
      break;
    default:
      pack_list(value);
  }
  return true;
}

bool CollectionBuilder::pack_integers(DetachedValue& value) {
  if (!std::ranges::is_sorted(integers_)) std::ranges::sort(integers_);
  if (std::ranges::adjacent_find(integers_) != integers_.end()) return false;
  const std::size_t width = std::max(IntegerSet::width_for(integers_.front()), IntegerSet::width_for(integers_.back()));
  value.shape = DetachedValue::Shape::kPacked;
  value.form = Form::kIntegerSet;
  value.bytes = IntegerSet::encode(integers_, width);
  return true;
}

void CollectionBuilder::pack_list(DetachedValue& value) {
  BodyWriter body(value.bytes, text_.size() + (waiting_.size() + 1) * kMostFrameBytes);
  body.bytes(bytes_of(packed_list::Header{0}));
  ItemRun run = {.data = value.bytes.data() + sizeof(packed_list::Header)};
  for (const Waiting& waiting : waiting_) {
    run.extent += body.item(ListItem(name_of(waiting)));
  }
  if (packed_list::is_within(limits_.list, run.extent.items, run.extent.listpack_bytes, 1)) {
    value.form = Form::kPackedList;
    store(value.bytes.data(), packed_list::header_for(run.extent));
  } else {
    value.shape = DetachedValue::Shape::kObject;
    value.object = make_collection<BigList>(store_, run);
  }
}

void CollectionBuilder::pack_set(DetachedValue& value) {
  value.form = Form::kPackedSet;
  BodyWriter body(value.bytes, text_.size() + (waiting_.size() + 1) * kMostFrameBytes);
  for (const Waiting& waiting : waiting_) {
    body.item(PackedItem(name_of(waiting)));
  }
  body.bytes(bytes_of(static_cast<PackedSet::Count>(waiting_.size())));
}

void CollectionBuilder::pack_sorted_set(DetachedValue& value) {
  const auto member_of = [this](const Waiting& waiting) { return ScoredMember{name_of(waiting), waiting.score}; };
  if (!std::ranges::is_sorted(waiting_, std::less(), member_of)) std::ranges::sort(waiting_, std::less(), member_of);
  value.form = Form::kPackedSortedSet;
  BodyWriter body(value.bytes, text_.size() + (waiting_.size() + 1) * kMostFrameBytes);
  body.bytes(bytes_of(static_cast<PackedSortedSet::Count>(waiting_.size())));
  for (const Waiting& waiting : waiting_) {
    body.item(PackedItem(name_of(waiting)));
    body.bytes(PackedScore(waiting.score).bytes());
  }
}

void CollectionBuilder::pack_hash(DetachedValue& value) {
  for (const Waiting& waiting : waiting_) {
    if (waiting.deadline_ms == kNoDeadline) continue;
    if (value.alarm_ms == kNoDeadline || waiting.deadline_ms < value.alarm_ms) value.alarm_ms = waiting.deadline_ms;
  }
  const bool has_deadlines = value.alarm_ms != kNoDeadline;
  value.form = has_deadlines ? Form::kPackedHashWithDeadlines : Form::kPackedHash;
  BodyWriter body(value.bytes, text_.size() + (waiting_.size() + 1) * kMostFrameBytes);
  body.bytes(bytes_of(static_cast<PackedHash::Count>(waiting_.size())));
  for (const Waiting& waiting : waiting_) {
    const Element field = element_of(waiting);
    body.item(PackedItem(field.name));
    body.item(PackedItem(field.value));
    if (has_deadlines) body.item(PackedItem(field.deadline_ms));
  }
}

}  // namespace flywheel
