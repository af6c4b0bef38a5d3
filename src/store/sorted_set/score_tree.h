#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/base/budget.h"
#include "flywheel/store/entry.h"
#include "flywheel/store/sorted_set/scored_member.h"
#include "score_node.h"

namespace flywheel {

// Keeps the members of a big sorted set in order: a B+ tree whose branches count the members under each child, so a
// rank is found in one descent. It refers to entries that somebody else owns, and reads only their names, and those
// only among equal scores. A node's lines are all prefetched together, so each level costs about one wait for memory.
//
// A full node first passes slots to a neighbour, and splits only if neither has room. So leaves are about 80% full
// whether scores come at random or in order: 16 to 17 bytes a member. Nodes have no links to their neighbours, and
// hence one owner, which lets compaction move them.
//
// Invariants, verified by check_invariants():
//  1. The members are in order, and every leaf is at the same depth.
//  2. A branch's slot has the count and the least member of its child. So no slot outlives the entry that it refers to.
//  3. Every node but the root has at least kFewestSlots, and a branch has at least two.
class ScoreTree {
 public:
  explicit ScoreTree(Heap& heap) : heap_(heap), root_(create_node(0)) {}
  ScoreTree(const ScoreTree&) = delete;
  ScoreTree& operator=(const ScoreTree&) = delete;

  // Requires that the entry is absent.
  void insert(double score, const Entry& entry);
  // These two require that it is there with this score. Both copies must be readable.
  void erase(double score, const Entry& entry);
  void replace(double score, const Entry& entry, const Entry& copy);
  // `erased` may free each entry.
  void erase(RankRange ranks, FunctionRef<void(const Entry&)> erased);

  // As in SortedSetView.
  std::size_t rank_of(ScoredMember member) const;
  std::size_t count_below(double score, Ties ties) const;
  std::size_t count_below(std::string_view name, Ties ties) const;
  void for_each(RankRange ranks, ScoreOrder order, ScoredVisitor visit) const;

  // Passes the nodes above `rank` to Heap::compact(), and returns the first rank of the next leaf.
  std::size_t compact(std::size_t rank);
  // Must have returned true before the tree is destroyed.
  bool release_some(Budget& budget);

  std::size_t memory_bytes() const { return node_bytes_; }
  void check_invariants() const;

 private:
  static constexpr unsigned kFewestSlots = 15;
  static constexpr unsigned kMostLevels = 12;  // 15^11 members would not fit the heap.

  struct Step {
    ScoreNode* node;
    unsigned slot;
  };
  // By height: the leaf comes first.
  using Path = std::array<Step, kMostLevels>;

  const Entry& entry_at(const ScoreNode& node, unsigned slot) const {
    return *static_cast<const Entry*>(heap_.address_of(node.ref(slot)));
  }
  ScoredMember member_at(const ScoreNode& node, unsigned slot) const {
    return {entry_at(node, slot).name(), node.scores[slot]};
  }

  // Searching, in score_tree_search.cc.
  unsigned slots_up_to(const ScoreNode& node, ScoredMember member) const;
  unsigned slots_below_name(const ScoreNode& node, unsigned from, unsigned to, std::string_view name, Ties ties) const;
  static ScoreNode* enter(const ScoreNode& branch, unsigned slot);
  template <typename SlotsBelow>
  std::size_t count_by(const SlotsBelow& slots_below) const;
  Path path_to(std::size_t rank) const;
  Path path_to(double score, const Entry& entry) const;
  void prefetch_entries(const ScoreNode& leaf, unsigned from, unsigned count) const;

  // Changing, in score_tree.cc.
  ScoreNode* create_node(unsigned height);
  void free_node(ScoreNode* node);
  void make_room(ScoreBranch& parent, unsigned slot);
  void refill(ScoreBranch& parent, unsigned slot);
  void erase_slots(const Path& path, unsigned count);
  bool release_some(ScoreNode* node, Budget& budget);
  void check_node(const ScoreNode& node) const;

  Heap& heap_;
  std::size_t node_bytes_ = 0;
  ScoreNode* root_;  // Null once released.
};

}  // namespace flywheel
