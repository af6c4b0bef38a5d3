#pragma once

#include <array>
#include <cstdint>

#include "flywheel/base/bytes.h"
#include "flywheel/store/heap.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace flywheel {

// One cache line of a Table: ten tags, and ten 5-byte references. Tag 0 marks an empty place.
struct alignas(64) Bucket {
  static constexpr unsigned kPlaces = 10;
  static constexpr unsigned kAllPlaces = (1U << kPlaces) - 1;

  std::array<std::uint8_t, kPlaces> tags;
  std::array<std::uint8_t, kPlaces> high_refs;
  // How many entries were placed beyond this bucket because it was full. A search ends where it is zero.
  std::uint32_t overflow;
  std::array<std::uint32_t, kPlaces> low_refs;

  // Bit i is set if place i has this tag.
  unsigned match(std::uint8_t tag) const {
#ifdef __SSE2__
    const __m128i equal = _mm_cmpeq_epi8(load<__m128i>(this), _mm_set1_epi8(static_cast<char>(tag)));
    return static_cast<unsigned>(_mm_movemask_epi8(equal)) & kAllPlaces;
#else
    return match_in_words(tag);
#endif
  }

  // The same for any processor: finds the zero bytes of tags ^ tag, and gathers one bit from each.
  unsigned match_in_words(std::uint8_t tag) const {
    const auto match_eight = [tag](std::uint64_t word) {
      constexpr std::uint64_t kLowBits = 0x7f7f'7f7f'7f7f'7f7f;
      word ^= std::uint64_t{0x0101'0101'0101'0101} * tag;
      const std::uint64_t zeros = ~(((word & kLowBits) + kLowBits) | word | kLowBits);
      return static_cast<unsigned>(((zeros >> 7) * 0x0102'0408'1020'4080) >> 56);
    };
    return (match_eight(load<std::uint64_t>(&tags[0])) | match_eight(load<std::uint16_t>(&tags[8])) << 8) & kAllPlaces;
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
