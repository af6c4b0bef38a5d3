#include "chunk.h"

#include <new>

namespace flywheel {

Chunk* Chunk::allocate(Heap& heap, std::size_t bytes, ListEnd end, std::size_t room) {
  const std::size_t size = Heap::charged_size(round_up(sizeof(Chunk) + bytes + room, alignof(Chunk)));
  auto* const chunk = new (heap.allocate(size)) Chunk;
  chunk->room_[static_cast<std::size_t>(end)] = static_cast<std::uint16_t>(size - sizeof(Chunk) - bytes);
  return chunk;
}

Chunk* Chunk::create(Heap& heap, std::initializer_list<ItemRun> parts, ListEnd end, std::size_t room) {
  Extent extent;
  for (const ItemRun& part : parts) {
    extent += part.extent;
  }
  Chunk* const chunk = allocate(heap, extent.bytes, end, room);
  char* to = chunk->data();
  for (const ItemRun& part : parts) {
    to = copy_bytes(to, part.bytes());
  }
  chunk->extent_ = extent;
  return chunk;
}

Chunk* Chunk::create(Heap& heap, const ListItem& item, ListEnd end, std::size_t room) {
  Chunk* const chunk = allocate(heap, item.size(), end, room);
  chunk->extent_ = item.write(chunk->data());
  return chunk;
}

void Chunk::release(Heap& heap, Chunk* chunk) {
  if (--chunk->references == 0) heap.free(chunk, chunk->allocated_bytes());
}

Extent Chunk::push(ListEnd end, const ListItem& item) {
  std::uint16_t& room = room_[static_cast<std::size_t>(end)];
  room = static_cast<std::uint16_t>(room - item.size());
  const Extent pushed = item.write(end == ListEnd::kFront ? data() : data() + extent_.bytes);
  extent_ += pushed;
  return pushed;
}

Extent Chunk::drop(ListEnd end, std::size_t count) {
  const Extent dropped = run().slice_at(end, count).extent;
  std::uint16_t& room = room_[static_cast<std::size_t>(end)];
  room = static_cast<std::uint16_t>(room + dropped.bytes);
  extent_ -= dropped;
  return dropped;
}

}  // namespace flywheel
