#include "flywheel/base/shared_bytes.h"

#include <gtest/gtest.h>

namespace flywheel {
namespace {

class CountingMemory final : public std::pmr::memory_resource {
 public:
  std::size_t held_bytes = 0;

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override {
    held_bytes += size;
    return std::pmr::new_delete_resource()->allocate(size, alignment);
  }
  void do_deallocate(void* object, std::size_t size, std::size_t alignment) override {
    held_bytes -= size;
    std::pmr::new_delete_resource()->deallocate(object, size, alignment);
  }
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override { return this == &other; }
};

TEST(SharedBytes, TheLastReferenceFreesTheBlock) {
  CountingMemory memory;
  SharedBytes first = SharedBytes::copy_of(memory, "text");
  SharedBytes second = first;
  SharedBytes::Block* const raw = SharedBytes(second).release();
  EXPECT_EQ(raw->references, 3U);
  EXPECT_EQ(memory.held_bytes, raw->allocated_bytes());

  first = std::move(second);
  EXPECT_EQ(raw->references, 2U);
  first = SharedBytes::allocate(memory, 100);
  EXPECT_EQ(first->view(), "");
  EXPECT_EQ(SharedBytes::share(raw)->view(), "text");
  EXPECT_EQ(SharedBytes::adopt(raw)->references, 1U);
  EXPECT_EQ(memory.held_bytes, first->allocated_bytes());

  first = SharedBytes::share(nullptr);
  EXPECT_FALSE(first);
  EXPECT_EQ(memory.held_bytes, 0U);
}

}  // namespace
}  // namespace flywheel
