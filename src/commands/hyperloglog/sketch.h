#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "estimator.h"
#include "flywheel/base/result.h"

// A HyperLogLog as a string, in Redis's format. Clients can GET, SET and damage it.
//
//   "HYLL"  encoding  unused  cached count  registers
//     4        1        3          8
//
// The count is little-endian, and stale if its top bit is set. Encoding 0, dense, packs six bits to a register, from
// the low end of each byte. Encoding 1, sparse, lists runs of equal registers:
//
//   00llllll            l + 1 zeros
//   01llllll llllllll   l + 1 zeros
//   1vvvvvll            l + 1 registers of value v + 1
//
// A sparse sketch is corrupt unless its runs cover exactly all registers. That is found out only by walking them.
namespace flywheel::hll {

inline constexpr Error kCorrupt = {"INVALIDOBJ Corrupted HLL object detected"};

using Registers = std::array<std::uint8_t, kRegisterCount>;

// Whether the header and the size are a sketch's. All that follows requires it.
bool is_sketch(std::string_view text);
bool is_dense(std::string_view sketch);
// Sparse, with a stale count.
std::string_view empty_sketch();

std::optional<std::uint64_t> cached_count(std::string_view sketch);
void set_cached_count(std::span<char> sketch, std::uint64_t count);
void mark_count_stale(std::span<char> sketch);

Result<Histogram> histogram_of(std::string_view sketch);
Histogram histogram_of(const Registers& registers);
// Raises each of `registers` to the sketch's.
Status merge_into(Registers& registers, std::string_view sketch);

// Returns whether the register was lower.
bool raise_dense(std::span<char> sketch, Observation observation);

// A copy of a sketch, for changes that may alter its size. It turns dense when a rank is too high for a run, or when
// it would grow past `most_sparse_bytes`. Runs are split and joined so that the bytes come out as Redis's do.
class Draft {
 public:
  Draft(std::string_view sketch, std::size_t most_sparse_bytes);

  // Returns whether the register was lower. Raising registers in ascending order walks the runs once in all.
  Result<bool> raise(Observation observation);
  // Requires that none of `registers` is lower than the sketch's own.
  Status raise_to(const Registers& registers);
  Status make_dense();
  std::string_view text() const { return text_; }

 private:
  // Where a run is, and its first register.
  struct Place {
    std::size_t offset;
    std::size_t index;
  };

  void join_runs(std::size_t offset);

  std::string text_;
  std::size_t most_sparse_bytes_;
  // The first run, or one that ends before `last_index_`: the search for a later register may start here.
  Place resume_;
  std::size_t last_index_ = 0;
};

}  // namespace flywheel::hll
