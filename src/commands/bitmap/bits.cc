#include "bits.h"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>

#include "flywheel/base/bytes.h"

namespace flywheel::bitmaps {
namespace {

constexpr std::size_t kWordBytes = sizeof(std::uint64_t);

constexpr std::uint64_t low_bits(unsigned width) { return ~std::uint64_t{0} >> (64 - width); }

// The nine bytes at most that a field touches, as one big-endian number.
struct Window {
  Window(std::string_view text, std::uint64_t offset, unsigned width)
      : first_byte(offset / 8), end_byte(bytes_for(offset + width)), bits_after(end_byte * 8 - offset - width) {
    for (std::size_t index = first_byte; index < end_byte; ++index) {
      bits = bits << 8 | (index < text.size() ? static_cast<std::uint8_t>(text[index]) : 0U);
    }
  }

  std::size_t first_byte;
  std::size_t end_byte;
  std::size_t bits_after;
  __uint128_t bits = 0;
};

// Inlined, so that it is compiled with each caller's instructions.
[[gnu::always_inline]] inline std::uint64_t sum_popcounts(std::string_view bytes) {
  std::uint64_t ones = 0;
  std::size_t index = 0;
#pragma GCC unroll 4
  for (; index + kWordBytes <= bytes.size(); index += kWordBytes) {
    ones += __builtin_popcountll(load<std::uint64_t>(bytes.data() + index));
  }
  for (; index < bytes.size(); ++index) {
    ones += __builtin_popcount(static_cast<std::uint8_t>(bytes[index]));
  }
  return ones;
}

#if defined(__x86_64__)
[[gnu::target("popcnt")]] std::uint64_t sum_with_popcnt(std::string_view bytes) { return sum_popcounts(bytes); }
#endif

std::uint64_t ones_in(std::string_view bytes) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("popcnt")) return sum_with_popcnt(bytes);
#endif
  return sum_popcounts(bytes);
}

// The first byte from `index` on that is not `filler`, or the size.
std::size_t skip_bytes(std::string_view bytes, std::size_t index, std::uint8_t filler) {
  const std::uint64_t word = filler * std::uint64_t{0x0101'0101'0101'0101};
  while (index + kWordBytes <= bytes.size() && load<std::uint64_t>(bytes.data() + index) == word)
    index += kWordBytes;
  return std::min(bytes.find_first_not_of(static_cast<char>(filler), index), bytes.size());
}

// Sources are combined a block at a time, so each is read once and the partial results stay in the nearest cache.
constexpr std::size_t kBlockBytes = 256;
using Block = std::bitset<kBlockBytes * 8>;

Block block_at(std::string_view source, std::size_t offset) {
  using Bytes = std::array<char, kBlockBytes>;
  if (offset + kBlockBytes <= source.size()) return std::bit_cast<Block>(load<Bytes>(source.data() + offset));
  Bytes padded{};
  if (offset < source.size()) copy_bytes(padded.data(), source.substr(offset));
  return std::bit_cast<Block>(padded);
}

// `rest` is sorted from longest to shortest.
Block combine_block(Operator op, std::string_view first_source, std::span<const std::string_view> rest,
                    std::size_t offset) {
  const Block first = block_at(first_source, offset);
  const auto fold_rest = [&](Block result, auto fold) {
    for (const std::string_view source : rest) {
      if (source.size() <= offset) break;
      fold(result, block_at(source, offset));
    }
    return result;
  };
  const auto unite = [](Block& result, const Block& block) { result |= block; };
  switch (op) {
    case Operator::kAnd:
      if (!rest.empty() && rest.back().size() <= offset) return {};
      return fold_rest(first, [](Block& result, const Block& block) { result &= block; });
    case Operator::kOr:
      return fold_rest(first, unite);
    case Operator::kXor:
      return fold_rest(first, [](Block& result, const Block& block) { result ^= block; });
    case Operator::kNot:
      return ~first;
    case Operator::kDiff:
      return first & ~fold_rest({}, unite);
    case Operator::kDiff1:
      return ~first & fold_rest({}, unite);
    case Operator::kAndOr:
      return first & fold_rest({}, unite);
    case Operator::kOne:
      break;
  }
  Block repeated;
  const Block any = fold_rest(first, [&](Block& result, const Block& block) {
    repeated |= result & block;
    result |= block;
  });
  return any & ~repeated;
}

}  // namespace

std::uint64_t read_bits(std::string_view text, std::uint64_t offset, unsigned width) {
  const Window window(text, offset, width);
  return static_cast<std::uint64_t>(window.bits >> window.bits_after) & low_bits(width);
}

void write_bits(std::span<char> text, std::uint64_t offset, unsigned width, std::uint64_t value) {
  const Window window({text.data(), text.size()}, offset, width);
  const __uint128_t mask = __uint128_t{low_bits(width)} << window.bits_after;
  __uint128_t bits = (window.bits & ~mask) | (__uint128_t{value} << window.bits_after & mask);
  for (std::size_t index = window.end_byte; index > window.first_byte; bits >>= 8) {
    text[--index] = static_cast<char>(bits);
  }
}

std::uint64_t count_ones(std::string_view text, std::uint64_t first, std::uint64_t count) {
  if (count == 0) return 0;
  const std::uint64_t end = first + count;
  const std::string_view bytes = text.substr(first / 8, bytes_for(end) - first / 8);
  const unsigned before = static_cast<std::uint8_t>(bytes.front()) & 0xff00U >> first % 8;
  const unsigned after = static_cast<std::uint8_t>(bytes.back()) & 0x7fU >> (end - 1) % 8;
  return ones_in(bytes) - std::popcount(before) - std::popcount(after);
}

std::optional<std::uint64_t> find_bit(std::string_view text, std::uint64_t first, std::uint64_t count, bool bit) {
  if (count == 0) return std::nullopt;
  const std::string_view bytes = text.substr(0, bytes_for(first + count));
  const std::uint8_t filler = bit ? 0x00 : 0xff;
  std::size_t index = first / 8;
  auto matches = static_cast<std::uint8_t>((bytes[index] ^ filler) & 0xff >> first % 8);
  if (matches == 0) {
    index = skip_bytes(bytes, index + 1, filler);
    if (index == bytes.size()) return std::nullopt;
    matches = static_cast<std::uint8_t>(bytes[index] ^ filler);
  }
  const std::uint64_t position = index * 8 + std::countl_zero(matches);
  return position < first + count ? std::optional(position) : std::nullopt;
}

void combine(Operator op, std::span<std::string_view> sources, std::span<char> result) {
  const std::span<std::string_view> rest = sources.subspan(1);
  std::ranges::sort(rest, std::ranges::greater(), &std::string_view::size);
  for (std::size_t offset = 0; offset < result.size(); offset += kBlockBytes) {
    const Block block = combine_block(op, sources.front(), rest, offset);
    copy_bytes(result.data() + offset, bytes_of(block).substr(0, result.size() - offset));
  }
}

}  // namespace flywheel::bitmaps
