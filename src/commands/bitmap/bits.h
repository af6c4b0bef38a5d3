#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

// A string as an array of bits. Bit 0 is the most significant of the first byte.
namespace flywheel::bitmaps {

// The bytes that it takes to hold so many bits.
constexpr std::size_t bytes_for(std::uint64_t bits) { return (bits + 7) / 8; }

// Reads 1 to 64 bits as a number. Those past the end are zeros.
std::uint64_t read_bits(std::string_view text, std::uint64_t offset, unsigned width);
// Writes the low 1 to 64 bits of `value`. Requires that they lie within the string.
void write_bits(std::span<char> text, std::uint64_t offset, unsigned width, std::uint64_t value);

// These two look at `count` bits from `first`, which must lie within the string.
std::uint64_t count_ones(std::string_view text, std::uint64_t first, std::uint64_t count);
std::optional<std::uint64_t> find_bit(std::string_view text, std::uint64_t first, std::uint64_t count, bool bit);

// Which bits the result has; "the rest" are the sources after the first.
enum class Operator : std::uint8_t {
  kAnd,
  kOr,
  kXor,
  kNot,
  kDiff,   // Those in the first, and in none of the rest.
  kDiff1,  // Those in any of the rest, and not in the first.
  kAndOr,  // Those in the first, and in any of the rest.
  kOne,    // Those in exactly one source.
};

// Fills `result`, reading short sources as if padded with zeros, in time for the bytes that there are. Requires a
// source, and may reorder all but the first.
void combine(Operator op, std::span<std::string_view> sources, std::span<char> result);

}  // namespace flywheel::bitmaps
