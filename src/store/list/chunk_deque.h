#pragma once

#include <array>
#include <cstddef>

#include "chunk.h"
#include "chunk_tree.h"

namespace flywheel {

// The items of a big list:
//
//   [front chunk] | a tree of chunks | [back chunk]
//
// Pushes and pops touch only the two outer chunks, and go to the tree once in a chunk's worth. Only those two keep room
// to grow. A copy takes constant time and shares every chunk, and each side copies a chunk when it first changes it.
//
// Invariants, verified by check_invariants():
//  1. No chunk is empty, and none holds more than Chunk::kFullBytes unless that is one item.
//  2. extent() is the sum over all chunks.
class ChunkDeque {
 public:
  ChunkDeque(Store& store, const ItemRun& items);
  ChunkDeque(const ChunkDeque& other);
  ChunkDeque& operator=(const ChunkDeque&) = delete;

  const Extent& extent() const { return extent_; }
  // The chunk that holds the item at `index`.
  PlacedRun locate(std::size_t index) const;

  void push(ListEnd end, const ListItem& item);
  void drop(ListEnd end, std::size_t count);
  // Edits the chunk that starts at `first_index`.
  void edit(std::size_t first_index, const RunEdit& edit);

  // As in Collection.
  std::size_t memory_bytes() const;
  bool compact_some(std::uint64_t& cursor, Budget& budget);
  // Must have returned true before the deque is destroyed, unless it is empty.
  bool release_some(Budget& budget);

  void check_invariants() const;

 private:
  Chunk*& outer(ListEnd end) { return outer_[static_cast<std::size_t>(end)]; }
  std::size_t front_size() const { return outer_[0] != nullptr ? outer_[0]->extent().items : 0; }
  Extent push_without_room(ListEnd end, const ListItem& item);
  Chunk*& outermost(ListEnd end);

  // These put items into the tree, at an index of the tree.
  void file(std::size_t index, Chunk* chunk);
  void file_in_pieces(std::size_t index, const ItemRun& items);
  Chunk* join(Chunk* first, Chunk* second);

  Heap& heap_;
  std::array<Chunk*, 2> outer_ = {};  // By ListEnd. Either may be null.
  Extent extent_;
  ChunkTree tree_;
};

}  // namespace flywheel
