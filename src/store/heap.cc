#include "flywheel/store/heap.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>

#include "flywheel/base/check.h"
#include "flywheel/base/prefetch.h"
#include "sanitizers.h"

namespace flywheel {
namespace {

constexpr std::uint32_t kNoFreeObject = std::numeric_limits<std::uint32_t>::max();

constexpr std::size_t kFreshBytesAhead = 512;
// Buffers, which are bigger, are best reused while they are still in the cache.
constexpr std::size_t kLargestDelayed = 252;

// Slabs are drained in passes, the emptiest first: up to this many sixteenths full.
constexpr std::array<unsigned, 4> kDrainFill = {4, 8, 12, 15};

// The shortest slab of at least 16 KiB that wastes under 1/64 of itself.
std::size_t slab_pages_for(std::size_t object_bytes) {
  for (std::size_t pages = 4;; ++pages) {
    const std::size_t bytes = pages * PageHeap::kPageBytes;
    if (bytes % object_bytes * 64 < bytes) return pages;
  }
}

}  // namespace

Heap::Heap() {
  static_assert(class_of(kLargestSlabObject) == kClassesPerPool - 1);
  static_assert(size_of_class(kClassesPerPool - 1) == kLargestSlabObject);
  for (std::size_t index = 0; index < classes_.size(); ++index) {
    const std::size_t object_bytes = std::max(size_of_class(index % kClassesPerPool), charged_size(0));
    const std::size_t pages = slab_pages_for(object_bytes);
    classes_[index].object_bytes = static_cast<std::uint32_t>(object_bytes);
    classes_[index].slab_pages = static_cast<std::uint16_t>(pages);
    classes_[index].capacity = static_cast<std::uint16_t>(pages * PageHeap::kPageBytes / object_bytes);
  }
}

void* Heap::allocate(std::size_t size, Pool pool) {
  if (size > kLargestSlabObject) [[unlikely]] {
    return allocate_large(size);
  }
  SizeClass& size_class = classes_[class_of(size) + (pool == Pool::kPinned ? kClassesPerPool : 0)];
  if (size_class.current == nullptr || size_class.current->used == size_class.capacity) refill(size_class);

  Span& slab = *size_class.current;
  char* const start = pages_.address_of(slab);
  const bool reused = slab.free_offset != kNoFreeObject;
  char* const object = start + (reused ? slab.free_offset : std::size_t{slab.carved++} * size_class.object_bytes);
  ASAN_UNPOISON_MEMORY_REGION(object, std::max(size, sizeof(slab.free_offset)));
  if (reused) {
    slab.free_offset = load<std::uint32_t>(object);
    prefetch(start, slab.free_offset != kNoFreeObject ? slab.free_offset : 0);
  } else {
    prefetch(object, kFreshBytesAhead);
  }
  ++slab.used;
  used_bytes_ += size_class.object_bytes;
  return object;
}

void Heap::free(void* object, std::size_t size) {
  if (size > kLargestSlabObject) [[unlikely]] {
    free_large(object);
    return;
  }
  const std::size_t bytes = charged_size(size);
  ASAN_POISON_MEMORY_REGION(object, bytes);
  used_bytes_ -= bytes;
  if (bytes > kLargestDelayed || draining_slabs_ > 0) {
    return_to_slab({object, bytes});
    return;
  }
  prefetch(&pages_.span_id_of(object));
  if (const void* const halfway = freed_[(frees_ + freed_.size() / 2) % freed_.size()].object) {
    prefetch(&pages_.span_of(halfway));
  }
  return_to_slab(std::exchange(freed_[frees_++ % freed_.size()], {object, bytes}));
}

void Heap::return_to_slab(Freed freed) {
  if (freed.object == nullptr) return;
  Span& slab = pages_.span_of(freed.object);
  SizeClass& size_class = classes_[slab.size_class];
  FW_CHECK(slab.used > 0 && size_class.object_bytes == freed.bytes);
  ASAN_UNPOISON_MEMORY_REGION(freed.object, sizeof(slab.free_offset));
  store(freed.object, slab.free_offset);
  ASAN_POISON_MEMORY_REGION(freed.object, freed.bytes);
  slab.free_offset = static_cast<std::uint32_t>(static_cast<char*>(freed.object) - pages_.address_of(slab));
  --slab.used;
  if (&slab != size_class.current) file_after_free(size_class, slab);
}

void Heap::finish_frees() {
  for (Freed& freed : freed_) {
    return_to_slab(std::exchange(freed, {}));
  }
}

bool Heap::resize_in_place(void* object, std::size_t size, std::size_t new_size) {
  const std::size_t charged = charged_size(size);
  const std::size_t new_charged = charged_size(new_size);
  if (new_charged != charged) {
    if (size <= kLargestSlabObject || new_charged < charged) return false;
    if (!pages_.extend(pages_.span_of(object), new_charged / PageHeap::kPageBytes)) return false;
    used_bytes_ += new_charged - charged;
  }
  ASAN_UNPOISON_MEMORY_REGION(object, new_size);
  return true;
}

void* Heap::allocate_large(std::size_t size) {
  const std::size_t charged = charged_size(size);
  char* const object = pages_.address_of(pages_.allocate(charged / PageHeap::kPageBytes, Span::State::kLarge));
  ASAN_UNPOISON_MEMORY_REGION(object, size);
  used_bytes_ += charged;
  return object;
}

void Heap::free_large(void* object) {
  Span& span = pages_.span_of(object);
  ASAN_POISON_MEMORY_REGION(object, span.pages * PageHeap::kPageBytes);
  used_bytes_ -= span.pages * PageHeap::kPageBytes;
  pages_.free(span);
}

void Heap::refill(SizeClass& size_class) {
  if (const std::uint32_t id = size_class.partial.front(); id != 0) {
    size_class.partial.remove(pages_.spans(), id);
    size_class.current = &pages_.spans()[id];
    size_class.spare_slots -= size_class.capacity - size_class.current->used;
    return;
  }
  Span& slab = pages_.allocate(size_class.slab_pages, Span::State::kSlab);
  ASAN_POISON_MEMORY_REGION(pages_.address_of(slab), slab.pages * PageHeap::kPageBytes);
  slab.free_offset = kNoFreeObject;
  slab.size_class = static_cast<std::uint16_t>(&size_class - classes_.data());
  size_class.current = &slab;
}

void Heap::file_after_free(SizeClass& size_class, Span& slab) {
  if (slab.draining) {
    if (slab.used > 0) return;
    --draining_slabs_;
    pages_.free(slab);
    return;
  }
  ++size_class.spare_slots;
  // It joins at the back, so that it gathers more room before its turn comes.
  if (slab.used + 1 == size_class.capacity) size_class.partial.push_back(pages_.spans(), pages_.id_of(slab));
  if (slab.used == 0) {
    size_class.partial.remove(pages_.spans(), pages_.id_of(slab));
    size_class.spare_slots -= size_class.capacity;
    pages_.free(slab);
  }
}

void* Heap::move(void* object, std::size_t size) {
  void* const moved = allocate(size);
  std::memcpy(moved, object, size);
  free(object, size);
  count_move();
  return moved;
}

bool Heap::choose_slabs_to_drain(Budget& budget) {
  finish_frees();
  if (drain_pass_ == 0 && next_span_ == 0) {
    for (std::size_t index = 0; index < kClassesPerPool; ++index) {
      classes_[index].slabs_to_drain = classes_[index].spare_slots / classes_[index].capacity;
    }
  }
  for (; drain_pass_ < kDrainFill.size(); ++drain_pass_, next_span_ = 0) {
    for (; next_span_ < pages_.span_count(); ++next_span_, budget.spend(next_span_ % 8 == 0 ? 1 : 0)) {
      if (budget.exhausted()) return false;
      if (next_span_ == 0) continue;
      Span& slab = pages_.spans()[next_span_];
      if (slab.state != Span::State::kSlab || slab.draining) continue;
      SizeClass& size_class = classes_[slab.size_class];
      const bool sparse = slab.used * 16U <= size_class.capacity * kDrainFill[drain_pass_];
      if (!sparse || size_class.slabs_to_drain == 0 || &slab == size_class.current) continue;
      size_class.partial.remove(pages_.spans(), next_span_);
      size_class.spare_slots -= size_class.capacity - slab.used;
      --size_class.slabs_to_drain;
      slab.draining = true;
      ++draining_slabs_;
    }
  }
  drain_pass_ = 0;
  return true;
}

bool Heap::stop_draining(Budget& budget) {
  finish_frees();
  for (; draining_slabs_ > 0; ++next_span_, budget.spend(next_span_ % 8 == 0 ? 1 : 0)) {
    if (budget.exhausted()) return false;
    Span& slab = pages_.spans()[next_span_];
    if (!slab.draining) continue;
    SizeClass& size_class = classes_[slab.size_class];
    size_class.partial.push_front(pages_.spans(), next_span_);
    size_class.spare_slots += size_class.capacity - slab.used;
    slab.draining = false;
    --draining_slabs_;
  }
  next_span_ = 0;
  return true;
}

std::size_t Heap::reclaimable_bytes() const {
  std::size_t pages = 0;
  for (std::size_t index = 0; index < kClassesPerPool; ++index) {
    pages += classes_[index].spare_slots / classes_[index].capacity * classes_[index].slab_pages;
  }
  return pages * PageHeap::kPageBytes;
}

void Heap::free_empty_slabs() {
  finish_frees();
  for (SizeClass& size_class : classes_) {
    if (size_class.current == nullptr || size_class.current->used > 0) continue;
    pages_.free(*size_class.current);
    size_class.current = nullptr;
  }
}

void* Account::do_allocate(std::size_t size, std::size_t alignment) {
  size = std::max((size + alignment - 1) & ~(alignment - 1), alignment);
  void* const object = heap_.allocate(size, pool_);
  bytes_ += Heap::charged_size(size);
  return object;
}

void Account::do_deallocate(void* object, std::size_t size, std::size_t alignment) {
  size = std::max((size + alignment - 1) & ~(alignment - 1), alignment);
  bytes_ -= Heap::charged_size(size);
  heap_.free(object, size);
}

}  // namespace flywheel
