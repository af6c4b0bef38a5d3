#pragma once

#include <array>
#include <cstdint>

#include "flywheel/base/bytes.h"
#include "flywheel/store/heap.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace flywheel {

// One cache line of a Table: nine tags, and nine 5-byte references. Tag 0 marks an empty place.
struct alignas(64) Bucket {
  using Tag = std::uint16_t;

  static constexpr unsigned kPlaces = 9;
  static constexpr unsigned kAllPlaces = (1U << kPlaces) - 1;
  // A count that gets this far stays there until the segment is rebuilt.
  static constexpr std::uint8_t kMostOverflow = 255;

  std::array<Tag, kPlaces> tags;
  std::array<std::uint8_t, kPlaces> high_refs;
  // How many entries were placed beyond this bucket because it was full. A search ends where it is zero.
  std::uint8_t overflow;
  std::array<std::uint32_t, kPlaces> low_refs;

  // Bit i is set if place i has this tag.
  unsigned match(Tag tag) const {
#ifdef __SSE2__
    const __m128i equal = _mm_cmpeq_epi16(load<__m128i>(this), _mm_set1_epi16(static_cast<std::int16_t>(tag)));
    const auto first_eight = static_cast<unsigned>(_mm_movemask_epi8(_mm_packs_epi16(equal, _mm_setzero_si128())));
    return first_eight | (tags[8] == tag ? 1U << 8 : 0);
#else
    return match_in_words(tag);
#endif
  }

  // The same for any processor: finds the zero lanes of tags ^ tag, and gathers one bit from each.
  unsigned match_in_words(Tag tag) const {
    const auto match_four = [tag](std::uint64_t word) {
      constexpr std::uint64_t kLowBits = 0x7fff'7fff'7fff'7fff;
      word ^= std::uint64_t{0x0001'0001'0001'0001} * tag;
      const std::uint64_t zeros = ~(((word & kLowBits) + kLowBits) | word | kLowBits);
      return static_cast<unsigned>(((zeros >> 15) * 0x1000'2000'4000'8000) >> 60);
    };
    return match_four(load<std::uint64_t>(tags.data())) | match_four(load<std::uint64_t>(&tags[4])) << 4 |
           (tags[8] == tag ? 1U << 8 : 0);
  }

  void count_overflow() {
    if (overflow != kMostOverflow) ++overflow;
  }
  void uncount_overflow() {
    if (overflow != kMostOverflow) --overflow;
  }

  unsigned occupied() const { return match(0) ^ kAllPlaces; }

  Heap::Ref ref(unsigned place) const { return Heap::Ref{high_refs[place]} << 32 | low_refs[place]; }
  void set_ref(unsigned place, Heap::Ref ref) {
    high_refs[place] = static_cast<std::uint8_t>(ref >> 32);
    low_refs[place] = static_cast<std::uint32_t>(ref);
  }
};
static_assert(sizeof(Bucket) == 64, "a probe should cost one cache line");

}  // namespace flywheel
