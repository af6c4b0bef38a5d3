#include "flywheel/store/page_heap.h"

#include <linux/mman.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <new>

#include "flywheel/base/check.h"
#include "sanitizers.h"

namespace flywheel {
namespace {

constexpr std::size_t kMostBytes = 2048 * kGiB;
constexpr std::size_t kMetadataStep = 256 * kKiB;

// Huge pages are switched on and off for a zone at a time, which keeps the kernel's list of mappings short. The first
// zones get them only once the heap has outgrown those: a half-used huge page would be a large share of a small heap.
constexpr std::size_t kZoneBytes = 32 * kMiB;
constexpr std::size_t kZonePages = kZoneBytes / PageHeap::kPageBytes;
constexpr std::size_t kSmallPageZones = 2;
constexpr std::size_t kHugePageBytes = 2 * kMiB;

constexpr std::size_t kPagesPerRelease = 256;  // About 0.1 ms of the kernel's time.

std::size_t bin_of(std::size_t pages) {
  if (pages < 128) return pages;
  const auto shift = static_cast<std::size_t>(std::bit_width(pages)) - 4;
  return 128 + 8 * (shift - 4) + ((pages >> shift) - 8);
}

}  // namespace

void SpanList::push_back(Span* spans, std::uint32_t id) {
  if (head_ == 0) {
    head_ = id;
    spans[id].previous = id;
  }
  const std::uint32_t tail = spans[head_].previous;
  spans[id].previous = tail;
  spans[id].next = head_;
  spans[tail].next = id;
  spans[head_].previous = id;
}

void SpanList::push_front(Span* spans, std::uint32_t id) {
  push_back(spans, id);
  head_ = id;
}

void SpanList::remove(Span* spans, std::uint32_t id) {
  const Span& span = spans[id];
  spans[span.previous].next = span.next;
  spans[span.next].previous = span.previous;
  if (head_ == id) head_ = span.next == id ? 0 : span.next;
}

void PageHeap::Reservation::commit(std::size_t bytes, std::size_t step) {
  if (bytes <= committed) return;
  const std::size_t end = round_up(bytes, step);
  if (mprotect(begin + committed, end - committed, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  committed = end;
}

PageHeap::PageHeap() {
  // Where the address space is limited, by `ulimit -v` or by a 39-bit kernel, settle for less.
  for (std::size_t bytes = kMostBytes; bytes >= kZoneBytes; bytes = bytes / 4 * 3 / kZoneBytes * kZoneBytes) {
    page_limit_ = bytes / kPageBytes;
    const std::size_t map_bytes = round_up(page_limit_ * sizeof(std::uint32_t), kMetadataStep);
    const std::size_t span_bytes = round_up((page_limit_ + 2) * sizeof(Span), kMetadataStep);
    mapping_bytes_ = kZoneBytes + bytes + map_bytes + span_bytes;
    mapping_ = mmap(nullptr, mapping_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping_ == MAP_FAILED) continue;
    madvise(mapping_, mapping_bytes_, MADV_NOHUGEPAGE);
    const auto address = reinterpret_cast<std::uintptr_t>(mapping_);
    data_.begin = static_cast<char*>(mapping_) + (round_up(address, kZoneBytes) - address);
    page_map_.begin = data_.begin + bytes;
    spans_.begin = page_map_.begin + map_bytes;
    FW_SCAN_FOR_POINTERS(mapping_, mapping_bytes_);
    return;
  }
  throw std::bad_alloc();
}

PageHeap::~PageHeap() {
  ASAN_UNPOISON_MEMORY_REGION(base(), top_page_ * kPageBytes);
  FW_STOP_SCANNING_FOR_POINTERS(mapping_, mapping_bytes_);
  munmap(mapping_, mapping_bytes_);
}

Span& PageHeap::allocate(std::size_t pages, Span::State state) {
  if (pages > page_limit_) throw std::bad_alloc();
  Span* source = find_free(dirty_, pages);
  if (source == nullptr) source = find_free(clean_, pages);
  const std::size_t first_page = source != nullptr ? source->first_page : take_fresh(pages);
  if (source != nullptr) take_front(*source, pages);

  Span& span = new_span(first_page, pages);
  span.state = state;
  map_ends(span);
  if (state == Span::State::kSlab) std::fill_n(page_map() + first_page, pages, id_of(span));
  active_pages_ += pages;
  return span;
}

void PageHeap::free(Span& span) {
  FW_CHECK(span.state == Span::State::kLarge || span.state == Span::State::kSlab);
  active_pages_ -= span.pages;
  span.state = Span::State::kDirty;
  span.draining = false;
  merge_and_link(span);
}

bool PageHeap::extend(Span& span, std::size_t pages) {
  const std::size_t end = span.first_page + span.pages;
  const std::size_t more = pages - span.pages;
  if (end == top_page_) {
    take_fresh(more);
  } else {
    Span& after = spans()[page_map()[end]];
    const bool is_free = after.state == Span::State::kDirty || after.state == Span::State::kClean;
    if (!is_free || after.pages < more) return false;
    take_front(after, more);
  }
  span.pages = static_cast<std::uint32_t>(pages);
  map_ends(span);
  active_pages_ += more;
  return true;
}

bool PageHeap::release_dirty(std::size_t keep_bytes, Budget& budget) {
  const auto system_page = static_cast<std::size_t>(getpagesize());
  for (std::size_t bin = FreeSpans::kBins - 1; dirty_bytes() > keep_bytes; budget.spend(kPagesPerRelease)) {
    if (budget.exhausted()) return false;
    while (dirty_.bins[bin].empty()) {
      --bin;
    }
    // The longest spans go first, and within a list the one that has waited longest.
    Span& source = spans()[spans()[dirty_.bins[bin].front()].previous];
    const std::size_t first_page = source.first_page;
    const std::size_t pages = std::min<std::size_t>(source.pages, kPagesPerRelease);
    take_front(source, pages);
    count_clean(first_page, pages, true);

    Span& released = new_span(first_page, pages);
    released.state = Span::State::kClean;
    merge_and_link(released);

    // Where the system's pages are bigger than ours, the ends may be shared with clean neighbours, or with live ones.
    const std::size_t begin = std::max(first_page * kPageBytes / system_page * system_page,
                                       round_up(released.first_page * kPageBytes, system_page));
    const std::size_t end = std::min(round_up((first_page + pages) * kPageBytes, system_page),
                                     (released.first_page + released.pages) * kPageBytes / system_page * system_page);
    if (begin < end) madvise(base() + begin, end - begin, MADV_DONTNEED);
  }
  return true;
}

std::size_t PageHeap::take_idle_dirty_bytes() {
  const std::size_t idle_pages = std::min(fewest_dirty_pages_, dirty_.pages);
  fewest_dirty_pages_ = dirty_.pages;
  return idle_pages * kPageBytes;
}

Span& PageHeap::new_span(std::size_t first_page, std::size_t pages) {
  std::uint32_t id = unused_spans_.front();
  if (id != 0) {
    unused_spans_.remove(spans(), id);
  } else {
    spans_.commit((span_count_ + std::size_t{1}) * sizeof(Span), kMetadataStep);
    id = span_count_++;
  }
  return spans()[id] = {.first_page = static_cast<std::uint32_t>(first_page),
                        .pages = static_cast<std::uint32_t>(pages)};
}

void PageHeap::retire(Span& span) {
  span.state = Span::State::kUnused;
  unused_spans_.push_front(spans(), id_of(span));
}

void PageHeap::map_ends(Span& span) {
  page_map()[span.first_page] = id_of(span);
  page_map()[span.first_page + span.pages - 1] = id_of(span);
}

void PageHeap::link(Span& span) {
  FreeSpans& pool = pool_of(span);
  const std::size_t bin = bin_of(span.pages);
  pool.bins[bin].push_front(spans(), id_of(span));
  pool.occupied[bin / 64] |= std::uint64_t{1} << (bin % 64);
  pool.pages += span.pages;
  map_ends(span);
}

void PageHeap::unlink(Span& span) {
  FreeSpans& pool = pool_of(span);
  const std::size_t bin = bin_of(span.pages);
  pool.bins[bin].remove(spans(), id_of(span));
  if (pool.bins[bin].empty()) pool.occupied[bin / 64] &= ~(std::uint64_t{1} << (bin % 64));
  pool.pages -= span.pages;
}

void PageHeap::merge_and_link(Span& span) {
  const auto absorb = [&](std::size_t page) {
    Span& neighbour = spans()[page_map()[page]];
    if (neighbour.state != span.state) return;
    unlink(neighbour);
    span.first_page = std::min(span.first_page, neighbour.first_page);
    span.pages += neighbour.pages;
    retire(neighbour);
  };
  if (span.first_page > 0) absorb(span.first_page - 1);
  if (span.first_page + span.pages < top_page_) absorb(span.first_page + span.pages);
  link(span);
}

Span* PageHeap::find_free(FreeSpans& pool, std::size_t pages) {
  // The request's own list may also hold shorter spans, so try just a few of them.
  const std::size_t own_bin = bin_of(pages);
  std::uint32_t id = pool.bins[own_bin].front();
  for (int tries = 0; id != 0 && tries < 8; ++tries, id = spans()[id].next) {
    if (spans()[id].pages >= pages) return &spans()[id];
  }
  for (std::size_t bin = own_bin + 1; bin < FreeSpans::kBins; bin = round_up(bin + 1, 64)) {
    if (const std::uint64_t bits = pool.occupied[bin / 64] >> (bin % 64); bits != 0) {
      return &spans()[pool.bins[bin + std::countr_zero(bits)].front()];
    }
  }
  return nullptr;
}

void PageHeap::take_front(Span& source, std::size_t pages) {
  unlink(source);
  if (source.state == Span::State::kClean) count_clean(source.first_page, pages, false);
  source.first_page += static_cast<std::uint32_t>(pages);
  source.pages -= static_cast<std::uint32_t>(pages);
  if (source.pages == 0) {
    retire(source);
  } else {
    link(source);
  }
  fewest_dirty_pages_ = std::min(fewest_dirty_pages_, dirty_.pages);
}

std::size_t PageHeap::take_fresh(std::size_t pages) {
  if (pages > page_limit_ - top_page_) throw std::bad_alloc();
  const std::size_t first_page = top_page_;
  data_.commit((first_page + pages) * kPageBytes, kZoneBytes);
  page_map_.commit((first_page + pages) * sizeof(std::uint32_t), kMetadataStep);
  top_page_ += pages;
  while (clean_pages_by_zone_.size() * kZonePages < top_page_) {
    clean_pages_by_zone_.push_back(0);
    advise_zone(clean_pages_by_zone_.size() - 1);
  }
  // For each huge page by which the heap passes the first zones, one of theirs is made.
  const std::size_t offset = top_page_ * kPageBytes / kHugePageBytes * kHugePageBytes;
  if (offset > first_page * kPageBytes && offset / kZoneBytes / kSmallPageZones == 1) {
    const std::size_t early_offset = offset - kSmallPageZones * kZoneBytes;
    const std::size_t zone = early_offset / kZoneBytes;
    advise_zone(zone);
    if (clean_pages_by_zone_[zone] == 0) madvise(base() + early_offset, kHugePageBytes, MADV_COLLAPSE);
  }
  return first_page;
}

void PageHeap::count_clean(std::size_t first_page, std::size_t pages, bool became_clean) {
  while (pages > 0) {
    const std::size_t zone = first_page / kZonePages;
    const auto here = static_cast<std::uint32_t>(std::min(pages, (zone + 1) * kZonePages - first_page));
    std::uint32_t& count = clean_pages_by_zone_[zone];
    const bool had_none = count == 0;
    count = became_clean ? count + here : count - here;
    if (had_none != (count == 0)) advise_zone(zone);
    first_page += here;
    pages -= here;
  }
}

// A zone with released pages loses its huge pages, or the kernel would fill the holes again.
void PageHeap::advise_zone(std::size_t zone) {
  if (top_page_ < kSmallPageZones * kZonePages) return;
  madvise(base() + zone * kZoneBytes, kZoneBytes, clean_pages_by_zone_[zone] == 0 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
}

}  // namespace flywheel
