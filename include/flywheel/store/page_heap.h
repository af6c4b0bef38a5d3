#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "flywheel/base/budget.h"
#include "flywheel/base/bytes.h"

namespace flywheel {

// A run of pages: free, one big allocation, or a slab of equal objects.
struct Span {
  enum class State : std::uint8_t { kUnused, kDirty, kClean, kLarge, kSlab };

  std::uint32_t first_page;
  std::uint32_t pages;
  std::uint32_t previous;  // Links of whichever SpanList holds it.
  std::uint32_t next;
  std::uint32_t free_offset;  // The remaining fields belong to Heap, and describe a slab.
  std::uint16_t used;
  std::uint16_t carved;
  std::uint16_t size_class;
  bool draining;
  State state;
};

// A circular list of spans by index. Index 0 is never a span.
class SpanList {
 public:
  bool empty() const { return head_ == 0; }
  std::uint32_t front() const { return head_; }
  void push_back(Span* spans, std::uint32_t id);
  void push_front(Span* spans, std::uint32_t id);
  void remove(Span* spans, std::uint32_t id);

 private:
  std::uint32_t head_ = 0;
};

// Hands out runs of pages from one reserved range of addresses, so that any object in it has a short reference.
//
// A freed run is dirty: it keeps its memory, and is reused first. release_dirty() gives dirty runs back to the system,
// which makes them clean. Neighbours in the same state are always merged. Throws std::bad_alloc when out of memory.
class PageHeap {
 public:
  static constexpr std::size_t kPageBytes = 4 * kKiB;

  PageHeap();
  PageHeap(const PageHeap&) = delete;
  PageHeap& operator=(const PageHeap&) = delete;
  ~PageHeap();

  // Span addresses are stable.
  Span& allocate(std::size_t pages, Span::State state);
  void free(Span& span);
  // Lengthens a large span in place, if the pages after it are free.
  bool extend(Span& span, std::size_t pages);

  // Releases dirty pages until at most `keep_bytes` are left, and returns whether it got there.
  bool release_dirty(std::size_t keep_bytes, Budget& budget);
  // The fewest dirty bytes since the last call: memory that nobody needed in all that time.
  std::size_t take_idle_dirty_bytes();

  char* base() const { return data_.begin; }
  char* address_of(const Span& span) const { return base() + span.first_page * kPageBytes; }
  // `address` lies anywhere in a slab, or in the first page of a large span.
  const std::uint32_t& span_id_of(const void* address) const {
    return page_map()[static_cast<std::size_t>(static_cast<const char*>(address) - base()) / kPageBytes];
  }
  Span& span_of(const void* address) const { return spans()[span_id_of(address)]; }

  Span* spans() const { return reinterpret_cast<Span*>(spans_.begin); }
  std::uint32_t span_count() const { return span_count_; }
  std::uint32_t id_of(const Span& span) const { return static_cast<std::uint32_t>(&span - spans()); }

  std::size_t active_bytes() const { return active_pages_ * kPageBytes; }
  std::size_t dirty_bytes() const { return dirty_.pages * kPageBytes; }

 private:
  // Addresses that cost nothing until committed.
  struct Reservation {
    char* begin = nullptr;
    std::size_t committed = 0;
    void commit(std::size_t bytes, std::size_t step);
  };

  // Free spans by length: a list for each length below 128 pages, then eight for each power of two.
  struct FreeSpans {
    static constexpr std::size_t kBins = 320;
    std::array<SpanList, kBins> bins;
    std::array<std::uint64_t, kBins / 64> occupied{};
    std::size_t pages = 0;
  };

  std::uint32_t* page_map() const { return reinterpret_cast<std::uint32_t*>(page_map_.begin); }
  FreeSpans& pool_of(const Span& span) { return span.state == Span::State::kDirty ? dirty_ : clean_; }

  Span& new_span(std::size_t first_page, std::size_t pages);
  void retire(Span& span);
  void map_ends(Span& span);
  void link(Span& span);
  void unlink(Span& span);
  void merge_and_link(Span& span);
  Span* find_free(FreeSpans& pool, std::size_t pages);
  void take_front(Span& source, std::size_t pages);
  std::size_t take_fresh(std::size_t pages);
  void count_clean(std::size_t first_page, std::size_t pages, bool became_clean);
  void advise_zone(std::size_t zone);

  void* mapping_ = nullptr;
  std::size_t mapping_bytes_ = 0;
  Reservation data_;
  Reservation page_map_;  // Page to span index: every page of a slab, and both ends of other spans.
  Reservation spans_;
  std::size_t page_limit_ = 0;
  std::size_t top_page_ = 0;  // Pages from here on have never been used.
  std::uint32_t span_count_ = 1;
  SpanList unused_spans_;
  FreeSpans dirty_;
  FreeSpans clean_;
  std::size_t active_pages_ = 0;
  std::size_t fewest_dirty_pages_ = 0;
  std::vector<std::uint32_t> clean_pages_by_zone_;
};

}  // namespace flywheel
