#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "flywheel/store/heap.h"
#include "item_run.h"

namespace flywheel {

// A part of a big list. Copies and snapshots of the list share their parts, so one may change or move only while it
// has a single reference.
struct ListNode {
  std::uint32_t references = 1;

  bool is_shared() const { return references > 1; }
};

// Some consecutive items of a big list, with room to push at either end:
//
//   header (32) | room | items | room
//
// Whoever holds a Chunk* holds one reference, and gives it up with release().
class Chunk : public ListNode {
 public:
  // What a chunk holds at most, unless that is a single item. With the header it makes 8 KiB.
  static constexpr std::size_t kFullBytes = 8 * kKiB - 32;

  // The parts joined, with at least `room` bytes free at that end.
  [[nodiscard]] static Chunk* create(Heap& heap, std::initializer_list<ItemRun> parts, ListEnd end = ListEnd::kBack,
                                     std::size_t room = 0);
  // A single item, with at least `room` bytes free at that end.
  [[nodiscard]] static Chunk* create(Heap& heap, const ListItem& item, ListEnd end, std::size_t room);
  static void release(Heap& heap, Chunk* chunk);

  const Extent& extent() const { return extent_; }
  ItemRun run() const { return {.data = reinterpret_cast<const char*>(this + 1) + room_[0], .extent = extent_}; }
  std::size_t room_at(ListEnd end) const { return room_[static_cast<std::size_t>(end)]; }
  std::size_t allocated_bytes() const { return sizeof(Chunk) + room_[0] + extent_.bytes + room_[1]; }

  // Requires the room.
  Extent push(ListEnd end, const ListItem& item);
  // Requires that an item remains.
  Extent drop(ListEnd end, std::size_t count);

 private:
  Chunk() = default;

  // Its items take `bytes`, and are yet to be written and counted.
  static Chunk* allocate(Heap& heap, std::size_t bytes, ListEnd end, std::size_t room);
  char* data() { return reinterpret_cast<char*>(this + 1) + room_[0]; }

  std::array<std::uint16_t, 2> room_ = {};  // By ListEnd.
  Extent extent_;
};
static_assert(sizeof(Chunk) + Chunk::kFullBytes == 8 * kKiB);

}  // namespace flywheel
