#include "big_sorted_set.h"

#include <limits>

#include "flywheel/base/check.h"

namespace flywheel {

void BigSortedSet::put(const Key& member, const Entry* old, double score) {
  if (old != nullptr) order_.erase(score_of(*old), *old);
  order_.insert(score, *members_.put(member, old, bytes_of(score)));
}

void BigSortedSet::erase(const Key& member, const Entry& entry) {
  order_.erase(score_of(entry), entry);
  members_.erase(member, entry);
}

void BigSortedSet::erase(RankRange ranks) {
  order_.erase(ranks, [&](const Entry& entry) { members_.erase(members_.key_of(entry.name()), entry); });
}

// A few long names are heavy too.
std::size_t BigSortedSet::weight() const { return size() > kLightWeight ? size() : size() + memory_bytes() / 256; }

std::size_t BigSortedSet::memory_bytes() const {
  return Heap::charged_size(sizeof(*this)) + members_.memory_bytes() + order_.memory_bytes();
}

CollectionRef BigSortedSet::clone() const {
  CollectionRef copy = make_collection<BigSortedSet>(store(), size());
  order_.for_each({0, size()}, ScoreOrder::kAscending,
                  [&](ScoredMember member) { copy.as<BigSortedSet>().add(member); });
  return copy;
}

void BigSortedSet::write_to(ValueSink& sink) const {
  sink.begin(kType, size(), false);
  order_.for_each({0, size()}, ScoreOrder::kAscending,
                  [&](ScoredMember member) { sink.element({.name = member.name, .score = member.score}); });
}

void BigSortedSet::freeze() {
  members_.freeze();
  unannounced_size_ = size();
}

bool BigSortedSet::save_some(ValueSink& sink, Budget& budget) {
  if (unannounced_size_) sink.begin(kType, *unannounced_size_, false);
  unannounced_size_.reset();
  return members_.save_some(
      budget, [&](const Entry& entry) { sink.element({.name = entry.name(), .score = score_of(entry)}); });
}

// The cursor is an order in the table, and after that Table::kEnd plus a rank in the tree.
bool BigSortedSet::compact_some(std::uint64_t& cursor, Budget& budget) {
  const auto moved = [&](const Entry& from, const Entry& to) {
    budget.spend(3);
    order_.replace(score_of(from), from, to);
  };
  if (!members_.compact_some(cursor, budget, moved)) return false;
  for (; cursor - Table::kEnd < size(); budget.spend(4)) {
    if (budget.exhausted()) return false;
    cursor = Table::kEnd + order_.compact(cursor - Table::kEnd);
  }
  return true;
}

void BigSortedSet::check_invariants() const {
  members_.table().check_invariants();
  order_.check_invariants();
  FW_CHECK(order_.count_below(std::numeric_limits<double>::infinity(), Ties::kBelow) == size());
  order_.for_each({0, size()}, ScoreOrder::kAscending, [&](ScoredMember member) {
    const Entry* const entry = members_.find(members_.key_of(member.name));
    FW_CHECK(entry != nullptr && entry->name().data() == member.name.data() && score_of(*entry) == member.score);
  });
}

}  // namespace flywheel
