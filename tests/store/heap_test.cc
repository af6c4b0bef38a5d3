#include "flywheel/store/heap.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "model_support.h"

namespace flywheel::model {
namespace {

constexpr std::size_t kPage = PageHeap::kPageBytes;

std::size_t resident_bytes(char* begin, std::size_t bytes) {
  const auto system_page = static_cast<std::size_t>(getpagesize());
  std::vector<unsigned char> pages(bytes / system_page);
  EXPECT_EQ(mincore(begin, bytes, pages.data()), 0);
  return static_cast<std::size_t>(std::ranges::count_if(pages, [](unsigned char page) { return (page & 1) != 0; })) *
         system_page;
}

// The spans tile the used addresses, and no two free neighbours are in the same state.
void expect_tiling(const PageHeap& heap) {
  std::map<std::size_t, const Span*> by_page;
  for (std::uint32_t id = 1; id < heap.span_count(); ++id) {
    const Span& span = heap.spans()[id];
    if (span.state == Span::State::kUnused) continue;
    ASSERT_TRUE(by_page.emplace(span.first_page, &span).second);
  }
  std::map<Span::State, std::size_t> bytes;
  std::size_t end = 0;
  Span::State before = Span::State::kUnused;
  for (const auto& [first_page, span] : by_page) {
    ASSERT_EQ(first_page, end);
    ASSERT_TRUE(span->state != before || before == Span::State::kLarge || before == Span::State::kSlab);
    bytes[span->state] += span->pages * kPage;
    end += span->pages;
    before = span->state;
  }
  EXPECT_EQ(heap.active_bytes(), bytes[Span::State::kLarge] + bytes[Span::State::kSlab]);
  EXPECT_EQ(heap.dirty_bytes(), bytes[Span::State::kDirty]);
}

TEST(PageHeap, SpansTileTheHeapThroughRandomChanges) {
  PageHeap heap;
  Random random(1);
  std::vector<Span*> live;
  for (std::size_t step = 0; step < scaled(10'000); ++step) {
    if (random.below(200) >= live.size()) {
      const std::size_t pages = 1 + any_magnitude(random, 11);
      const bool slab = pages < 64 && random.one_in(2);
      Span& span = heap.allocate(pages, slab ? Span::State::kSlab : Span::State::kLarge);
      ASSERT_EQ(span.pages, pages);
      ASSERT_EQ(&heap.span_of(heap.address_of(span) + random.below((slab ? pages : 1) * kPage)), &span);
      live.push_back(&span);
      continue;
    }
    Span*& span = live[random.below(live.size())];
    if (span->state == Span::State::kLarge && random.one_in(4)) {
      const std::size_t pages = span->pages;
      const std::size_t wanted = pages + 1 + any_magnitude(random, 6);
      const bool extended = heap.extend(*span, wanted);
      ASSERT_EQ(span->pages, extended ? wanted : pages);
    } else {
      heap.free(*span);
      span = live.back();
      live.pop_back();
    }
    if (random.one_in(20)) {
      Budget budget(1000);
      const std::size_t keep_bytes = heap.dirty_bytes() / 2;
      const bool done = heap.release_dirty(keep_bytes, budget);
      ASSERT_EQ(done, heap.dirty_bytes() <= keep_bytes);
    }
    if (random.one_in(30)) {
      ASSERT_NO_FATAL_FAILURE(expect_tiling(heap));
    }
  }
}

TEST(PageHeap, ReleasesFreedPagesInSlicesAndSparesLiveOnes) {
  constexpr std::size_t kBytes = 4 * kMiB;
  PageHeap heap;
  Span& freed = heap.allocate(kBytes / kPage, Span::State::kLarge);
  const Span& kept = heap.allocate(1, Span::State::kLarge);
  std::memset(heap.base(), 'x', kBytes + kPage);
  heap.free(freed);
  EXPECT_EQ(resident_bytes(heap.base(), kBytes), kBytes);

  EXPECT_GE(in_slices(1, [&](Budget& budget) { return heap.release_dirty(0, budget); }), 4U);
  EXPECT_EQ(resident_bytes(heap.base(), kBytes), 0U);
  EXPECT_EQ(std::string_view(heap.address_of(kept), kPage), std::string(kPage, 'x'));
  EXPECT_EQ(heap.allocate(kBytes / kPage, Span::State::kLarge).first_page, 0U) << "the slices merge again";
}

TEST(PageHeap, DirtyPagesAreIdleOnlyIfNobodyNeededThem) {
  PageHeap heap;
  heap.free(heap.allocate(100, Span::State::kLarge));
  EXPECT_EQ(heap.take_idle_dirty_bytes(), 0U);
  heap.free(heap.allocate(30, Span::State::kLarge));
  EXPECT_EQ(heap.take_idle_dirty_bytes(), 70 * kPage);
  EXPECT_EQ(heap.take_idle_dirty_bytes(), 100 * kPage);
}

TEST(PageHeap, RefusesWhatItCannotAddress) {
  PageHeap heap;
  EXPECT_THROW(heap.allocate(std::size_t{1} << 40, Span::State::kLarge), std::bad_alloc);
  EXPECT_EQ(heap.active_bytes(), 0U);
}

TEST(Heap, SizeClassesWasteLittleAndKeepAlignment) {
  for (std::size_t size = 8; size <= Heap::kLargestSlabObject; ++size) {
    const std::size_t charged = Heap::charged_size(size);
    const std::size_t step = size <= 256 ? 4 : std::max<std::size_t>(8, size / 32);
    const std::size_t alignment = std::clamp<std::size_t>(size & -size, 4, 64);
    ASSERT_TRUE(charged >= size && charged < size + step && charged % alignment == 0) << size;
    ASSERT_EQ(Heap::charged_size(charged), charged);
  }
}

struct Object {
  char* address;
  std::string bytes;
  Heap::Pool pool;

  bool intact() const { return std::string_view(address, bytes.size()) == bytes; }
};

Object make_object(Heap& heap, std::string bytes, Heap::Pool pool = Heap::Pool::kMovable) {
  auto* const address = static_cast<char*>(heap.allocate(bytes.size(), pool));
  copy_bytes(address, bytes);
  return {address, std::move(bytes), pool};
}

void compact_all(Heap& heap, std::vector<Object>& objects) {
  for (Object& object : objects) {
    char* const moved = heap.compact(object.address, object.bytes.size());
    ASSERT_TRUE(object.pool == Heap::Pool::kMovable || moved == object.address);
    object.address = moved;
  }
}

// Rounds of compaction run in slices among the other changes, and often end before every object was offered.
TEST(Heap, KeepsObjectsIntactAndCountsThemExactly) {
  Heap heap;
  Random random(2);
  std::vector<Object> objects;
  std::size_t used = 0;
  bool choosing = true;
  for (std::size_t step = 0; step < scaled(60'000); ++step) {
    const bool growing = step / 6000 % 2 == 0;
    if (objects.empty() || random.below(10) < (growing ? 8U : 2U)) {
      const std::size_t size = random.one_in(8) ? any_magnitude(random, 17) : 200 * (1 + random.below(3));
      const Heap::Pool pool = random.one_in(8) ? Heap::Pool::kPinned : Heap::Pool::kMovable;
      objects.push_back(make_object(heap, random_bytes(random, size), pool));
      ASSERT_EQ(heap.address_of(heap.ref_of(objects.back().address)), objects.back().address);
      used += Heap::charged_size(size);
    } else {
      Object& object = objects[random.below(objects.size())];
      ASSERT_TRUE(object.intact());
      const std::size_t size = object.bytes.size();
      const std::size_t new_size = size - size / 16 + random.below(size / 4 + 4);
      used -= Heap::charged_size(size);
      if (heap.resize_in_place(object.address, size, new_size)) {
        object.bytes = random_bytes(random, new_size);
        copy_bytes(object.address, object.bytes);
        used += Heap::charged_size(new_size);
      } else {
        heap.free(object.address, size);
        std::swap(object, objects.back());
        objects.pop_back();
      }
    }
    ASSERT_EQ(heap.used_bytes(), used);
    if (step % 50 != 0) continue;
    Budget budget(40);
    if (!(choosing ? heap.choose_slabs_to_drain(budget) : heap.stop_draining(budget))) continue;
    if (choosing && random.one_in(2)) compact_all(heap, objects);
    choosing = !choosing;
  }
  EXPECT_GT(heap.objects_moved(), 0U);

  for (const Object& object : objects) {
    ASSERT_TRUE(object.intact());
    heap.free(object.address, object.bytes.size());
  }
  heap.free_empty_slabs();
  EXPECT_EQ(heap.used_bytes(), 0U);
  EXPECT_EQ(heap.draining_slabs(), 0U);
  EXPECT_EQ(heap.reclaimable_bytes(), 0U);
  EXPECT_EQ(heap.pages().active_bytes(), 0U);
}

TEST(Heap, CompactionGivesBackWhatItPromised) {
  Heap heap;
  Random random(3);
  std::vector<Object> objects(scaled(30'000));
  for (Object& object : objects) {
    object = make_object(heap, random_bytes(random, 100 * (1 + random.below(3))));
  }
  std::erase_if(objects, [&](const Object& object) {
    if (random.one_in(10)) return false;
    heap.free(object.address, object.bytes.size());
    return true;
  });
  const std::size_t promised = heap.pages().active_bytes() - heap.reclaimable_bytes();
  ASSERT_GT(heap.pages().active_bytes(), 8 * heap.used_bytes());

  in_slices(5, [&](Budget& budget) { return heap.choose_slabs_to_drain(budget); });
  compact_all(heap, objects);
  EXPECT_EQ(heap.draining_slabs(), 0U);
  EXPECT_LE(heap.pages().active_bytes(), promised);
  EXPECT_LT(heap.pages().active_bytes(), heap.used_bytes() * 5 / 4);
  EXPECT_TRUE(std::ranges::all_of(objects, &Object::intact));
}

TEST(Account, AlignsAndCountsItsShare) {
  Heap heap;
  Account account(heap);
  for (std::size_t alignment = 1; alignment <= 64; alignment *= 2) {
    for (const std::size_t size : {0, 1, 12, 100, 1000, 40'000}) {
      void* const first = account.allocate(size, alignment);
      void* const second = account.allocate(size, alignment);
      EXPECT_EQ((reinterpret_cast<std::uintptr_t>(first) | reinterpret_cast<std::uintptr_t>(second)) % alignment, 0U);
      EXPECT_EQ(account.bytes(), heap.used_bytes());
      account.deallocate(first, size, alignment);
      account.deallocate(second, size, alignment);
      EXPECT_EQ(account.bytes(), 0U);
    }
  }
}

}  // namespace
}  // namespace flywheel::model
