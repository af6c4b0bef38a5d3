#pragma once

#include <optional>

#include "flywheel/store/collection.h"
#include "flywheel/store/member_table.h"
#include "score_tree.h"

namespace flywheel {

// The big form of a sorted set. The table owns the members, whose values are their scores, and the tree orders them.
// With a 16-byte name, a member takes 28 bytes for its entry, 8 in the table and 17 in the tree.
//
// A snapshot needs no order, so it is the table's business alone.
class BigSortedSet final : public Collection {
 public:
  static constexpr Type kType = Type::kSortedSet;

  BigSortedSet(Store& store, std::size_t expected_size)
      : Collection(store), members_(store, expected_size), order_(store.heap()) {}

  static double score_of(const Entry& entry) { return load<double>(entry.value().data()); }

  std::size_t size() const { return members_.size(); }
  const MemberTable& members() const { return members_; }
  const ScoreTree& order() const { return order_; }

  // `old` is the member's present entry, or null.
  void put(const Key& member, const Entry* old, double score);
  // Requires that the name is absent.
  void add(ScoredMember member) { put(members_.key_of(member.name), nullptr, member.score); }
  void erase(const Key& member, const Entry& entry);
  void erase(RankRange ranks);

  void check_invariants() const;

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "skiplist"; }
  std::size_t weight() const override;
  std::size_t memory_bytes() const override;
  CollectionRef clone() const override;
  void write_to(ValueSink& sink) const override;
  void freeze() override;
  bool save_some(ValueSink& sink, Budget& budget) override;
  bool compact_some(std::uint64_t& cursor, Budget& budget) override;
  bool release_some(Budget& budget) override { return order_.release_some(budget) && members_.release_some(budget); }
  const Table* name_table() const override { return &members_.table(); }

 private:
  MemberTable members_;
  ScoreTree order_;
  std::optional<std::size_t> unannounced_size_;  // From freeze() until the sink has heard it.
};

}  // namespace flywheel
