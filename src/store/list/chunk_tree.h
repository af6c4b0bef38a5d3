#pragma once

#include <cstddef>

#include "chunk.h"
#include "flywheel/store/store.h"

namespace flywheel {

// A sequence of chunks, addressed by the indexes of their items. It is a tree of up to 16 children a branch, in which
// each child is labelled with its extent, so every operation takes a few steps however long the list is.
//
// A copy shares the root, and a change first copies the shared branches on its path. Branches split when full and go
// when empty, but never merge: the height stays logarithmic in the number of insertions (Sen and Tarjan, "Deletion
// without rebalancing in multiway search trees"), and a branch is small beside one chunk.
class ChunkTree {
 public:
  struct Branch;

  explicit ChunkTree(Store& store) : store_(store) {}
  ChunkTree(const ChunkTree& other);
  ChunkTree& operator=(const ChunkTree&) = delete;

  std::size_t size() const { return size_; }

  // The chunk that holds the item at `index`.
  PlacedRun locate(std::size_t index) const;
  // Removes that chunk, and hands over its reference.
  [[nodiscard]] Chunk* take(std::size_t index);
  // Takes over the reference. Requires that `index` is where a chunk starts, or size().
  void insert(std::size_t index, Chunk* chunk);
  // Drops whole chunks at that end, of `most` items at most. Long stretches are freed over the next turns.
  Extent prune(ListEnd end, std::size_t most);

  // Compacts the chunk that holds `index` and the branches above it, and returns the index at which to go on.
  std::size_t compact(std::size_t index, Budget& budget);
  // Must have returned true before the tree is destroyed, unless it is empty.
  bool release_some(Budget& budget);

  // Returns the extent of the whole.
  Extent check_invariants() const;

 private:
  void shorten();

  Store& store_;
  Branch* root_ = nullptr;  // Null if empty.
  std::size_t size_ = 0;
};

}  // namespace flywheel
