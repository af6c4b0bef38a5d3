#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory_resource>

#include "flywheel/base/budget.h"
#include "flywheel/store/page_heap.h"

namespace flywheel {

// The allocator of all data and buffers. Objects of up to 32 KiB sit in slabs, in size classes that are 4 bytes apart
// up to 256 bytes, 8 apart up to 512, and at most 3% apart above; bigger ones take whole pages. There is no header, so
// the caller passes the size when it frees. An object is aligned to 4 bytes, and to 8, 16, 32 or 64 if its size is a
// multiple of that. One thread only.
class Heap {
 public:
  // Objects whose owner calls compact() on them are kept apart from those that can never move.
  enum class Pool : std::uint8_t { kMovable, kPinned };

  // An address in 40 bits: its offset in the heap, over 4.
  using Ref = std::uint64_t;

  static constexpr std::size_t kLargestSlabObject = 32 * kKiB;

  Heap();

  [[nodiscard]] void* allocate(std::size_t size, Pool pool = Pool::kMovable);
  // The bytes stop counting as used at once, but a slab gets a small object back only a few frees later.
  void free(void* object, std::size_t size);
  // Changes the object's size if it need not move for that, and returns whether it did.
  bool resize_in_place(void* object, std::size_t size, std::size_t new_size);

  // What an allocation of `size` really takes.
  static constexpr std::size_t charged_size(std::size_t size) {
    return size > kLargestSlabObject ? round_up(size, PageHeap::kPageBytes) : size_of_class(class_of(size));
  }

  Ref ref_of(const void* object) const {
    return static_cast<Ref>(static_cast<const char*>(object) - pages_.base()) / 4;
  }
  void* address_of(Ref ref) const { return pages_.base() + ref * 4; }

  // Compaction. choose_slabs_to_drain() marks sparse slabs, as many as the others have room to absorb. Every owner then
  // passes its objects to compact(), and stop_draining() ends the round. The two sliced steps return true when done.
  bool choose_slabs_to_drain(Budget& budget);
  bool stop_draining(Budget& budget);
  std::size_t draining_slabs() const { return draining_slabs_; }
  bool should_move(const void* object) const { return pages_.span_of(object).draining; }
  // Moves the object if its slab is being drained, and returns its address.
  template <typename T>
  [[nodiscard]] T* compact(T* object, std::size_t size) {
    return should_move(object) ? static_cast<T*>(move(object, size)) : object;
  }
  // What a round of compaction could give back.
  std::size_t reclaimable_bytes() const;
  std::uint64_t objects_moved() const { return objects_moved_; }
  // For an owner that moves an object itself.
  void count_move() { ++objects_moved_; }

  // Each size class holds on to its last slab even when it is empty; this frees those.
  void free_empty_slabs();

  std::size_t used_bytes() const { return used_bytes_; }
  // Counts memory that the process holds elsewhere, for good, as used.
  void charge(std::size_t bytes) {
    used_bytes_ += bytes;
    charged_bytes_ += bytes;
  }
  std::size_t charged_bytes() const { return charged_bytes_; }
  // The pages that hold what is used.
  std::size_t active_bytes() const { return pages_.active_bytes() + charged_bytes_; }
  PageHeap& pages() { return pages_; }
  const PageHeap& pages() const { return pages_; }

 private:
  static constexpr std::size_t kClassesPerPool = 289;

  struct SizeClass {
    Span* current = nullptr;  // Serves allocations; never in `partial`.
    SpanList partial;         // The other slabs that have room and are not being drained.
    std::uint32_t object_bytes = 0;
    std::uint16_t slab_pages = 0;
    std::uint16_t capacity = 0;
    std::size_t spare_slots = 0;  // In `partial`.
    std::size_t slabs_to_drain = 0;
  };

  struct Freed {
    void* object = nullptr;
    std::size_t bytes = 0;
  };

  static constexpr std::size_t class_of(std::size_t size) {
    if (size <= 256) return size <= 8 ? 2 : (size + 3) / 4;
    const auto shift = static_cast<std::size_t>(std::bit_width(size - 1)) - 6;
    return 32 * (shift - 2) + ((size - 1) >> shift) + 1;
  }
  static constexpr std::size_t size_of_class(std::size_t index) {
    if (index <= 64) return index * 4;
    return ((index - 1) % 32 + 33) << ((index - 1) / 32 + 1);
  }

  void return_to_slab(Freed freed);
  void finish_frees();
  void* allocate_large(std::size_t size);
  void free_large(void* object);
  void refill(SizeClass& size_class);
  void file_after_free(SizeClass& size_class, Span& slab);
  void* move(void* object, std::size_t size);

  PageHeap pages_;
  std::array<SizeClass, 2 * kClassesPerPool> classes_;
  // Finding an object's slab takes two cache misses in a row, which pass while it waits in this ring.
  std::array<Freed, 8> freed_{};
  std::size_t frees_ = 0;
  std::size_t used_bytes_ = 0;
  std::size_t charged_bytes_ = 0;
  std::size_t draining_slabs_ = 0;
  std::uint64_t objects_moved_ = 0;
  std::uint32_t next_span_ = 0;  // Where a sliced step resumes.
  unsigned drain_pass_ = 0;
};

// A share of the heap for standard containers and buffers, which counts what it holds.
class Account final : public std::pmr::memory_resource {
 public:
  explicit Account(Heap& heap, Heap::Pool pool = Heap::Pool::kPinned) : heap_(heap), pool_(pool) {}

  std::size_t bytes() const { return bytes_; }
  // Takes over an allocation of `other` that is too big for a slab.
  void take_over(Account& other, std::size_t size) {
    other.bytes_ -= Heap::charged_size(size);
    bytes_ += Heap::charged_size(size);
  }

 private:
  void* do_allocate(std::size_t size, std::size_t alignment) override;
  void do_deallocate(void* object, std::size_t size, std::size_t alignment) override;
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override { return this == &other; }

  Heap& heap_;
  Heap::Pool pool_;
  std::size_t bytes_ = 0;
};

}  // namespace flywheel
