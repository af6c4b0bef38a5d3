#include "flywheel/base/shared_bytes.h"

#include <new>

#include "flywheel/base/bytes.h"

namespace flywheel {

SharedBytes SharedBytes::allocate(std::pmr::memory_resource& memory, std::size_t capacity) {
  void* const address = memory.allocate(sizeof(Block) + capacity, alignof(Block));
  return SharedBytes(new (address)
                         Block{.memory = &memory, .references = 1, .skipped = 0, .capacity = capacity, .size = 0});
}

SharedBytes SharedBytes::copy_of(std::pmr::memory_resource& memory, std::string_view bytes) {
  SharedBytes copy = allocate(memory, bytes.size());
  copy_bytes(copy->data(), bytes);
  copy->size = bytes.size();
  return copy;
}

void SharedBytes::free_block() { block_->memory->deallocate(block_, block_->allocated_bytes(), alignof(Block)); }

}  // namespace flywheel
