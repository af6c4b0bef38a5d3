#include "chunk_deque.h"

#include <algorithm>
#include <utility>

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

constexpr std::size_t kLeastGrowth = 128;

bool fits_one_chunk(const Extent& extent) { return extent.bytes <= Chunk::kFullBytes || extent.items == 1; }

}  // namespace

ChunkDeque::ChunkDeque(Store& store, const ItemRun& items) : heap_(store.heap()), extent_(items.extent), tree_(store) {
  if (!fits_one_chunk(extent_)) {
    file_in_pieces(0, items);
  } else if (extent_.items > 0) {
    outer(ListEnd::kFront) = Chunk::create(heap_, {items});
  }
}

ChunkDeque::ChunkDeque(const ChunkDeque& other)
    : heap_(other.heap_), outer_(other.outer_), extent_(other.extent_), tree_(other.tree_) {
  for (Chunk* const chunk : outer_) {
    if (chunk != nullptr) ++chunk->references;
  }
}

PlacedRun ChunkDeque::locate(std::size_t index) const {
  const std::size_t tree_start = front_size();
  if (index < tree_start) return {.run = outer_[0]->run(), .first_index = 0};
  const std::size_t tree_end = tree_start + tree_.size();
  if (index >= tree_end) return {.run = outer_[1]->run(), .first_index = tree_end};
  PlacedRun found = tree_.locate(index - tree_start);
  found.first_index += tree_start;
  return found;
}

void ChunkDeque::push(ListEnd end, const ListItem& item) {
  Chunk* const chunk = outer(end);
  const bool has_room = chunk != nullptr && !chunk->is_shared() && chunk->room_at(end) >= item.size() &&
                        chunk->extent().bytes + item.size() <= Chunk::kFullBytes;
  extent_ += has_room ? chunk->push(end, item) : push_without_room(end, item);
}

Extent ChunkDeque::push_without_room(ListEnd end, const ListItem& item) {
  // Room is in proportion to the list, so a long one gets whole chunks at once and a short one wastes little.
  const auto growth_after = [&](std::size_t bytes) {
    return std::min(std::max(extent_.bytes / 8, kLeastGrowth), Chunk::kFullBytes - std::min(bytes, Chunk::kFullBytes));
  };
  Chunk*& chunk = outer(end);
  if (chunk != nullptr) {
    const std::size_t bytes = chunk->extent().bytes + item.size();
    if (bytes <= Chunk::kFullBytes / 4 * 3) {
      Chunk* const grown = Chunk::create(heap_, {chunk->run()}, end, item.size() + growth_after(bytes));
      Chunk::release(heap_, std::exchange(chunk, grown));
      return chunk->push(end, item);
    }
    file(end == ListEnd::kFront ? 0 : tree_.size(), chunk);
  }
  chunk = Chunk::create(heap_, item, end, growth_after(item.size()));
  return chunk->extent();
}

// The link to the chunk that holds the item at that end.
Chunk*& ChunkDeque::outermost(ListEnd end) {
  const bool is_front = end == ListEnd::kFront;
  if (outer(end) == nullptr) {
    if (tree_.size() == 0) return outer(is_front ? ListEnd::kBack : ListEnd::kFront);
    outer(end) = tree_.take(is_front ? 0 : tree_.size() - 1);
  }
  return outer(end);
}

void ChunkDeque::drop(ListEnd end, std::size_t count) {
  const std::size_t kept = extent_.items - count;
  while (extent_.items > kept) {
    Chunk*& chunk = outermost(end);
    if (chunk->extent().items > extent_.items - kept) {
      if (chunk->is_shared()) Chunk::release(heap_, std::exchange(chunk, Chunk::create(heap_, {chunk->run()})));
      extent_ -= chunk->drop(end, extent_.items - kept);
      return;
    }
    extent_ -= chunk->extent();
    Chunk::release(heap_, std::exchange(chunk, nullptr));
    extent_ -= tree_.prune(end, extent_.items - kept);
  }
}

void ChunkDeque::edit(std::size_t first_index, const RunEdit& edit) {
  const bool is_front = first_index < front_size();
  const std::size_t tree_index = is_front ? 0 : first_index - front_size();
  Chunk** const link = is_front                     ? &outer(ListEnd::kFront)
                       : tree_index == tree_.size() ? &outer(ListEnd::kBack)
                                                    : nullptr;
  Chunk* const old = link != nullptr ? std::exchange(*link, nullptr) : tree_.take(tree_index);

  // Only the sum of the parts' counts matters, so the tail carries those of the head too.
  const ItemRun head = {.data = old->run().data, .extent = {.bytes = edit.offset}};
  ItemRun tail = {.data = head.data + edit.offset + edit.removed.bytes, .extent = old->extent()};
  tail.extent -= head.extent;
  tail.extent -= edit.removed;
  Chunk* const edited = Chunk::create(heap_, {head, edit.inserted, tail});
  Chunk::release(heap_, old);
  extent_ -= edit.removed;
  extent_ += edit.inserted.extent;

  if (edited->extent().items == 0 || !fits_one_chunk(edited->extent())) {
    file_in_pieces(tree_index, edited->run());
    Chunk::release(heap_, edited);
  } else if (link != nullptr) {
    *link = edited;
  } else {
    file(tree_index, edited);
  }
}

// Joins the chunk with its neighbours if they fit together, and gives back its room.
void ChunkDeque::file(std::size_t index, Chunk* chunk) {
  const auto fits_with = [&](std::size_t neighbour) {
    return tree_.locate(neighbour).run.extent.bytes + chunk->extent().bytes <= Chunk::kFullBytes;
  };
  if (index > 0 && fits_with(index - 1)) {
    Chunk* const before = tree_.take(index - 1);
    index -= before->extent().items;
    chunk = join(before, chunk);
  }
  if (index < tree_.size() && fits_with(index)) chunk = join(chunk, tree_.take(index));
  if (Heap::charged_size(round_up(sizeof(Chunk) + chunk->extent().bytes, alignof(Chunk))) < chunk->allocated_bytes()) {
    Chunk::release(heap_, std::exchange(chunk, Chunk::create(heap_, {chunk->run()})));
  }
  tree_.insert(index, chunk);
}

// The pieces are of about equal size, so that each can take more insertions before it splits again.
void ChunkDeque::file_in_pieces(std::size_t index, const ItemRun& items) {
  const std::size_t piece_bytes = items.extent.bytes / (items.extent.bytes / Chunk::kFullBytes + 1);
  const char* const end = items.data + items.extent.bytes;
  for (const char* next = items.data; next != end;) {
    ItemRun piece = {.data = next};
    do {
      piece.extent += extent_of_item_at(next);
      next = piece.data + piece.extent.bytes;
    } while (next != end && piece.extent.bytes + item_size_at(next) <= piece_bytes);
    // The next piece must start where a chunk does, so only the last may join what follows.
    if (next == end) {
      file(index, Chunk::create(heap_, {piece}));
    } else {
      tree_.insert(index, Chunk::create(heap_, {piece}));
    }
    index += piece.extent.items;
  }
}

Chunk* ChunkDeque::join(Chunk* first, Chunk* second) {
  Chunk* const joined = Chunk::create(heap_, {first->run(), second->run()});
  Chunk::release(heap_, first);
  Chunk::release(heap_, second);
  return joined;
}

// An estimate for the chunks in the tree, whose headers, branches and rounding come to about 2%.
std::size_t ChunkDeque::memory_bytes() const {
  std::size_t outer_bytes = 0;
  std::size_t tree_bytes = extent_.bytes;
  for (const Chunk* const chunk : outer_) {
    if (chunk == nullptr) continue;
    outer_bytes += chunk->allocated_bytes();
    tree_bytes -= chunk->extent().bytes;
  }
  return outer_bytes + tree_bytes + tree_bytes / 50;
}

bool ChunkDeque::compact_some(std::uint64_t& cursor, Budget& budget) {
  for (Chunk*& chunk : outer_) {
    if (chunk != nullptr && !chunk->is_shared()) chunk = heap_.compact(chunk, chunk->allocated_bytes());
  }
  while (cursor < tree_.size()) {
    if (budget.exhausted()) return false;
    cursor = tree_.compact(cursor, budget);
  }
  return true;
}

bool ChunkDeque::release_some(Budget& budget) {
  for (Chunk*& chunk : outer_) {
    if (chunk != nullptr) Chunk::release(heap_, std::exchange(chunk, nullptr));
  }
  return tree_.release_some(budget);
}

void ChunkDeque::check_invariants() const {
  Extent whole = tree_.check_invariants();
  for (const Chunk* const chunk : outer_) {
    if (chunk == nullptr) continue;
    chunk->run().check_invariants();
    FW_CHECK(chunk->extent().items > 0 && fits_one_chunk(chunk->extent()));
    whole += chunk->extent();
  }
  FW_CHECK(whole == extent_);
}

}  // namespace flywheel
