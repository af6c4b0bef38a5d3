#pragma once

#include <cstddef>
#include <memory_resource>
#include <string_view>
#include <utility>

namespace flywheel {

// A counted reference to a block of bytes, so that a big value or a published message can sit in many clients' output
// without being copied. Bytes that another holder can see must not change. One thread only.
class SharedBytes {
 public:
  struct Block {
    std::pmr::memory_resource* memory;
    std::size_t references : 48;
    std::size_t skipped : 16;  // Unused bytes before the data.
    std::size_t capacity;
    std::size_t size;

    char* data() { return reinterpret_cast<char*>(this + 1) + skipped; }
    std::string_view view() const { return {reinterpret_cast<const char*>(this + 1) + skipped, size}; }
    std::size_t allocated_bytes() const { return sizeof(Block) + skipped + capacity; }
  };

  SharedBytes() = default;
  SharedBytes(const SharedBytes& other) : SharedBytes(share(other.block_)) {}
  SharedBytes(SharedBytes&& other) noexcept : block_(other.release()) {}
  SharedBytes& operator=(SharedBytes other) noexcept {
    std::swap(block_, other.block_);
    return *this;
  }
  ~SharedBytes() {
    if (block_ != nullptr && --block_->references == 0) free_block();
  }

  // An empty block. `memory` must outlive every reference to it.
  static SharedBytes allocate(std::pmr::memory_resource& memory, std::size_t capacity);
  static SharedBytes copy_of(std::pmr::memory_resource& memory, std::string_view bytes);

  // For holders that keep the raw pointer: release() gives up a reference, adopt() takes it back, share() adds one.
  Block* release() { return std::exchange(block_, nullptr); }
  static SharedBytes adopt(Block* block) { return SharedBytes(block); }
  static SharedBytes share(Block* block) {
    if (block != nullptr) ++block->references;
    return SharedBytes(block);
  }

  explicit operator bool() const { return block_ != nullptr; }
  Block* operator->() const { return block_; }

 private:
  explicit SharedBytes(Block* block) : block_(block) {}
  void free_block();

  Block* block_ = nullptr;
};

}  // namespace flywheel
