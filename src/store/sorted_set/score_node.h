#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "flywheel/store/heap.h"

namespace flywheel {

// A leaf of a ScoreTree, and the first part of a branch. A slot is a score and a 5-byte reference to a member's entry.
// Slots are stored by column, so that a search reads only scores:
//
//   scores (39 x 8) | size | height | high bytes of references (39) | low words of references (39 x 4)
struct alignas(64) ScoreNode {
  static constexpr unsigned kSlots = 39;

  std::array<double, kSlots> scores;
  std::uint8_t size = 0;
  std::uint8_t height = 0;  // 0 in a leaf.
  std::array<std::uint8_t, kSlots> high_refs;
  std::array<std::uint32_t, kSlots> low_refs;

  Heap::Ref ref(unsigned slot) const { return Heap::Ref{high_refs[slot]} << 32 | low_refs[slot]; }
  void set(unsigned slot, double score, Heap::Ref ref) {
    scores[slot] = score;
    high_refs[slot] = static_cast<std::uint8_t>(ref >> 32);
    low_refs[slot] = static_cast<std::uint32_t>(ref);
  }

  // How many members are in or under this node.
  std::size_t count() const;

  // Inserts `slots` unfilled slots at `at`, or removes that many there.
  void open(unsigned at, unsigned slots);
  void close(unsigned at, unsigned slots);
  // Moves slots between this node and the next of the same height, until this one has `new_size`.
  void share_with(ScoreNode& next, unsigned new_size);
};
static_assert(sizeof(ScoreNode) == 512);

// Each slot of a branch has a child, and repeats the least member under it.
struct ScoreBranch : ScoreNode {
  struct Child {
    ScoreNode* node;
    std::size_t count;
  };

  std::array<Child, kSlots> children;

  void adopt(unsigned slot, ScoreNode* child) {
    set(slot, child->scores[0], child->ref(0));
    children[slot] = {child, child->count()};
  }
};

// These require a height above 0.
inline ScoreBranch& as_branch(ScoreNode& node) { return static_cast<ScoreBranch&>(node); }
inline const ScoreBranch& as_branch(const ScoreNode& node) { return static_cast<const ScoreBranch&>(node); }

}  // namespace flywheel
