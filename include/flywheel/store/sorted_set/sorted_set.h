#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "flywheel/store/keyspace.h"
#include "flywheel/store/sorted_set/scored_member.h"

namespace flywheel {

class BigSortedSet;

// A sorted set stays packed while it is within both: zset-max-listpack-entries and zset-max-listpack-value.
struct SortedSetLimits {
  std::size_t members = 128;
  std::size_t name_bytes = 64;
};

// Reads a sorted set of either form, for as long as the loan of its entry lasts. Costs are given for the big form; the
// packed one is searched from its start.
class SortedSetView {
 public:
  // `entry` holds a sorted set, or is null, which reads as an empty one.
  explicit SortedSetView(const Entry* entry);

  const Entry* entry() const { return entry_; }
  bool is_packed() const { return big_ == nullptr; }
  std::size_t size() const;
  bool empty() const { return size() == 0; }
  std::optional<double> score_of(std::string_view name) const;

  // These are logarithmic. The first requires a member of the set. The last means something only if all scores are
  // equal.
  std::size_t rank_of(ScoredMember member) const;
  std::size_t count_below(double score, Ties ties) const;
  std::size_t count_below(std::string_view name, Ties ties) const;

  // `ranks` lie within the set, and count from the least member whatever the order.
  void for_each(RankRange ranks, ScoreOrder order, ScoredVisitor visit) const;
  void for_each(ScoredVisitor visit) const { for_each({0, size()}, ScoreOrder::kAscending, visit); }

  // For scanning a big set: the table of its members, and what an entry of that table means.
  const Table& table() const;
  static ScoredMember member_of(const Entry& entry);

  // O(size); for tests.
  void check_invariants() const;

 protected:
  std::string_view packed_body() const;

  const Entry* entry_;
  BigSortedSet* big_;
};

// Changes the sorted set at a key, and creates it at the first put(). A packed set that outgrows the limits becomes big
// for good. A set that loses its last member stays, so the caller must erase the key. Names must not lie in the set.
class SortedSet : public SortedSetView {
 public:
  // Where a name is, or that it is absent. It lasts until the set next changes.
  struct Spot {
    Key member;
    std::optional<double> score;
    const Entry* entry = nullptr;  // In a big set.
    std::size_t offset = 0;        // In a packed set.
  };

  // `entry` is the key's present entry, or null.
  SortedSet(Keyspace& keyspace, const Key& key, const Entry* entry, SortedSetLimits limits)
      : SortedSetView(entry), keyspace_(keyspace), key_(key), limits_(limits) {}

  // Replaces whatever the key holds, and its deadline, by `members`: at least one, distinct, and in order.
  static const Entry* assign(Keyspace& keyspace, const Key& key, const Entry* old,
                             std::span<const ScoredMember> members, SortedSetLimits limits);

  // Announces that `count` members are about to be put, so that a set which they cannot fit is not packed first.
  void expect(std::size_t count);

  Spot find(std::string_view name) const;
  // Adds the member or changes its score. A packed set keeps -0 as 0, as Redis does.
  void put(const Spot& spot, double score);
  void put(ScoredMember member) { put(find(member.name), member.score); }
  // Returns whether the name was there.
  bool erase(std::string_view name);
  void erase(RankRange ranks);

 private:
  bool has_room_for(std::string_view name) const;
  void unpack(std::size_t expected_size);
  BigSortedSet& edit_big();
  void insert_packed(ScoredMember member);
  void rescore_packed(std::size_t offset, ScoredMember member);
  char* splice_packed(std::size_t offset, std::size_t removed, std::size_t inserted, std::size_t new_size);

  Keyspace& keyspace_;
  Key key_;
  SortedSetLimits limits_;
};

}  // namespace flywheel
