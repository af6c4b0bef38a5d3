#include "flywheel/store/sorted_set/sorted_set.h"

#include <algorithm>
#include <string>

#include "big_sorted_set.h"
#include "flywheel/store/packed_item.h"
#include "packed_sorted_set.h"

namespace flywheel {
namespace {

// Whatever the limits allow, a packed set must fit an entry.
constexpr std::size_t kMostPackedBytes = kGiB;
// What packing can add to a name: its length and a score.
constexpr std::size_t kMostBytesBesideName = 14;

bool fits_packed(std::span<const ScoredMember> members, SortedSetLimits limits) {
  if (members.size() > limits.members) return false;
  std::size_t bytes = 0;
  for (const ScoredMember& member : members) {
    if (member.name.size() > limits.name_bytes) return false;
    bytes += member.name.size() + kMostBytesBesideName;
  }
  return bytes <= kMostPackedBytes;
}

std::string pack(std::span<const ScoredMember> members) {
  std::string body(bytes_of(static_cast<PackedSortedSet::Count>(members.size())));
  for (const ScoredMember& member : members) {
    const PackedItem name(member.name);
    body.resize(body.size() + name.size());
    name.write(body.data() + body.size() - name.size());
    body += PackedScore(member.score).bytes();
  }
  return body;
}

}  // namespace

SortedSetView::SortedSetView(const Entry* entry)
    : entry_(entry), big_(entry != nullptr ? static_cast<BigSortedSet*>(object_of(*entry)) : nullptr) {}

std::string_view SortedSetView::packed_body() const {
  return entry_ != nullptr ? body_of(*entry_) : PackedSortedSet::kEmptyBody;
}

std::size_t SortedSetView::size() const { return is_packed() ? PackedSortedSet(packed_body()).size() : big_->size(); }

std::optional<double> SortedSetView::score_of(std::string_view name) const {
  if (is_packed()) {
    const PackedSortedSet packed(packed_body());
    const std::optional<std::size_t> offset = packed.find(name);
    return offset ? std::optional(packed.score_at(*offset)) : std::nullopt;
  }
  const Entry* const member = big_->members().find(big_->members().key_of(name));
  return member != nullptr ? std::optional(BigSortedSet::score_of(*member)) : std::nullopt;
}

std::size_t SortedSetView::rank_of(ScoredMember member) const {
  return is_packed() ? PackedSortedSet(packed_body()).rank_of(member) : big_->order().rank_of(member);
}

std::size_t SortedSetView::count_below(double score, Ties ties) const {
  return is_packed() ? PackedSortedSet(packed_body()).count_below(score, ties) : big_->order().count_below(score, ties);
}

std::size_t SortedSetView::count_below(std::string_view name, Ties ties) const {
  return is_packed() ? PackedSortedSet(packed_body()).count_below(name, ties) : big_->order().count_below(name, ties);
}

void SortedSetView::for_each(RankRange ranks, ScoreOrder order, ScoredVisitor visit) const {
  if (is_packed()) {
    PackedSortedSet(packed_body()).for_each(ranks, order, visit);
  } else {
    big_->order().for_each(ranks, order, visit);
  }
}

const Table& SortedSetView::table() const { return big_->members().table(); }

ScoredMember SortedSetView::member_of(const Entry& entry) { return {entry.name(), BigSortedSet::score_of(entry)}; }

void SortedSetView::check_invariants() const {
  if (is_packed()) {
    PackedSortedSet(packed_body()).check_invariants();
  } else {
    big_->check_invariants();
  }
}

const Entry* SortedSet::assign(Keyspace& keyspace, const Key& key, const Entry* old,
                               std::span<const ScoredMember> members, SortedSetLimits limits) {
  if (fits_packed(members, limits)) {
    return keyspace.put_packed(key, old, Form::kPackedSortedSet, pack(members), kNoDeadline);
  }
  CollectionRef big = make_collection<BigSortedSet>(keyspace.store(), members.size());
  for (const ScoredMember& member : members) {
    big.as<BigSortedSet>().add(member);
  }
  return keyspace.put_object(key, old, std::move(big), kNoDeadline);
}

void SortedSet::expect(std::size_t count) {
  if (is_packed() && count > limits_.members) unpack(count);
}

SortedSet::Spot SortedSet::find(std::string_view name) const {
  if (!is_packed()) {
    const Key member = big_->members().key_of(name);
    const Entry* const entry = big_->members().find(member);
    if (entry == nullptr) return {.member = member};
    return {.member = member, .score = BigSortedSet::score_of(*entry), .entry = entry};
  }
  const PackedSortedSet packed(packed_body());
  const std::optional<std::size_t> offset = packed.find(name);
  if (!offset) return {.member = {.name = name}};
  return {.member = {.name = name}, .score = packed.score_at(*offset), .offset = *offset};
}

void SortedSet::put(const Spot& spot, double score) {
  const ScoredMember member = {spot.member.name, score};
  if (!is_packed()) {
    edit_big().put(spot.member, spot.entry, score);
  } else if (spot.score) {
    rescore_packed(spot.offset, member);
  } else if (has_room_for(member.name)) {
    insert_packed(member);
  } else {
    unpack(size() + 1);
    big_->add(member);
  }
}

bool SortedSet::erase(std::string_view name) {
  const Spot spot = find(name);
  if (!spot.score) return false;
  if (is_packed()) {
    splice_packed(spot.offset, PackedSortedSet(packed_body()).skip(spot.offset, 1) - spot.offset, 0, size() - 1);
  } else {
    edit_big().erase(spot.member, *spot.entry);
  }
  return true;
}

void SortedSet::erase(RankRange ranks) {
  if (ranks.empty()) return;
  if (!is_packed()) {
    edit_big().erase(ranks);
    return;
  }
  const PackedSortedSet packed(packed_body());
  const std::size_t offset = packed.offset_of_rank(ranks.begin);
  splice_packed(offset, packed.skip(offset, ranks.size()) - offset, 0, size() - ranks.size());
}

bool SortedSet::has_room_for(std::string_view name) const {
  return size() < limits_.members && name.size() <= limits_.name_bytes &&
         packed_body().size() + name.size() <= kMostPackedBytes;
}

void SortedSet::unpack(std::size_t expected_size) {
  CollectionRef object = make_collection<BigSortedSet>(keyspace_.store(), std::max(expected_size, size()));
  BigSortedSet& big = object.as<BigSortedSet>();
  for_each([&](ScoredMember member) { big.add(member); });
  entry_ =
      keyspace_.put_object(key_, entry_, std::move(object), entry_ != nullptr ? entry_->deadline_ms() : kNoDeadline);
  big_ = &big;
}

BigSortedSet& SortedSet::edit_big() { return static_cast<BigSortedSet&>(keyspace_.edit_object(*entry_)); }

void SortedSet::insert_packed(ScoredMember member) {
  if (entry_ == nullptr) {
    entry_ = keyspace_.put_packed(key_, nullptr, Form::kPackedSortedSet, pack({&member, 1}), kNoDeadline);
    return;
  }
  const PackedItem name(member.name);
  const PackedScore score(member.score);
  const std::size_t offset = PackedSortedSet(packed_body()).offset_for(member);
  copy_bytes(name.write(splice_packed(offset, 0, name.size() + score.bytes().size(), size() + 1)), score.bytes());
}

// Changes the score where it is and then rotates the member to its place, so that the entry is resized at most once.
void SortedSet::rescore_packed(std::size_t offset, ScoredMember member) {
  const PackedSortedSet packed(packed_body());
  const std::size_t target = packed.offset_for(member);
  const std::size_t score_offset = packed.score_offset(offset);
  const std::size_t old_end = packed.skip(offset, 1);
  const PackedScore score(member.score);
  char* const room = splice_packed(score_offset, old_end - score_offset, score.bytes().size(), size());
  char* const body = room - score_offset;
  char* const end = copy_bytes(room, score.bytes());
  if (target <= offset) {
    std::rotate(body + target, body + offset, end);
  } else {
    std::rotate(body + offset, end, end + (target - old_end));
  }
}

// As Keyspace::splice_body(), and records how many members there are afterwards.
char* SortedSet::splice_packed(std::size_t offset, std::size_t removed, std::size_t inserted, std::size_t new_size) {
  char* const room = keyspace_.splice_body(key_, entry_, offset, removed, inserted);
  store(room - offset, static_cast<PackedSortedSet::Count>(new_size));
  return room;
}

}  // namespace flywheel
