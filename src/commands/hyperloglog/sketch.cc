#include "sketch.h"

#include <algorithm>
#include <functional>

#include "flywheel/base/bytes.h"

namespace flywheel::hll {
namespace {

constexpr std::size_t kEncodingOffset = 4;
constexpr std::size_t kCountOffset = 8;
constexpr std::size_t kHeaderBytes = 16;
constexpr char kDense = 0;
constexpr char kSparse = 1;
constexpr std::uint64_t kStaleBit = std::uint64_t{1} << 63;

// Dense registers come in groups of four, in three bytes.
constexpr std::size_t kDenseBytes = kHeaderBytes + kRegisterCount / 4 * 3;
constexpr unsigned kRegisterMask = 63;

constexpr std::size_t kLongestShortZeros = 64;
constexpr std::size_t kLongestValueRun = 4;
constexpr std::uint8_t kHighestRunValue = 32;

constexpr std::size_t group_offset(std::size_t index) { return kHeaderBytes + index / 4 * 3; }

// Loads from a byte earlier, so as not to read past the last group.
std::uint32_t load_group(const char* sketch, std::size_t index) {
  return load<std::uint32_t>(sketch + group_offset(index) - 1) >> 8;
}

void store_group(char* sketch, std::size_t index, std::uint32_t group) {
  copy_bytes(sketch + group_offset(index), bytes_of(group).substr(0, 3));
}

// These two move each group's four registers between six bits each and a byte each.
Registers unpack(std::string_view dense) {
  Registers registers;
  for (std::size_t index = 0; index < kRegisterCount; index += 4) {
    const std::uint32_t group = load_group(dense.data(), index);
    const std::uint32_t pairs = (group & 0xfff) | (group << 4 & 0x0fff'0000);
    store<std::uint32_t>(&registers[index], (pairs & 0x003f'003f) | (pairs << 2 & 0x3f00'3f00));
  }
  return registers;
}

void pack(const Registers& registers, char* dense) {
  for (std::size_t index = 0; index < kRegisterCount; index += 4) {
    const auto bytes = load<std::uint32_t>(&registers[index]);
    const std::uint32_t pairs = (bytes & 0x003f'003f) | (bytes >> 2 & 0x0fc0'0fc0);
    store_group(dense, index, (pairs & 0xfff) | (pairs >> 4 & 0xff'f000));
  }
}

struct Run {
  std::uint8_t value;
  std::size_t length;
  std::size_t bytes;
};

// Requires a byte at `offset`. A missing second byte counts as zero, as in Redis.
Run run_at(std::string_view sketch, std::size_t offset) {
  const auto code = static_cast<std::uint8_t>(sketch[offset]);
  if (code >= 0x80) {
    return {.value = static_cast<std::uint8_t>((code >> 2 & 31) + 1), .length = (code & 3U) + 1, .bytes = 1};
  }
  if (code < 0x40) return {.value = 0, .length = code + 1U, .bytes = 1};
  const unsigned low = offset + 1 < sketch.size() ? static_cast<std::uint8_t>(sketch[offset + 1]) : 0;
  return {.value = 0, .length = ((code & 63U) << 8 | low) + 1, .bytes = 2};
}

constexpr char value_run(std::uint8_t value, std::size_t length) {
  return static_cast<char>(0x80U | (value - 1U) << 2 | (length - 1));
}

void append_run(std::string& runs, std::uint8_t value, std::size_t length) {
  if (length == 0) return;
  if (value != 0) {
    runs += value_run(value, length);
    return;
  }
  if (length > kLongestShortZeros) runs += static_cast<char>(0x40 | (length - 1) >> 8);
  runs += static_cast<char>(length - 1);
}

// Calls `visit(index, length, value)` for each run of a sparse sketch, and never beyond the last register.
template <typename Visit>
Status for_each_run(std::string_view sketch, Visit visit) {
  std::size_t index = 0;
  for (std::size_t offset = kHeaderBytes; offset < sketch.size();) {
    const Run run = run_at(sketch, offset);
    if (index + run.length > kRegisterCount) return kCorrupt;
    visit(index, run.length, run.value);
    index += run.length;
    offset += run.bytes;
  }
  return index == kRegisterCount ? Status::ok() : Status(kCorrupt);
}

}  // namespace

bool is_sketch(std::string_view text) {
  if (text.size() < kHeaderBytes || !text.starts_with("HYLL")) return false;
  return is_dense(text) ? text.size() == kDenseBytes : text[kEncodingOffset] == kSparse;
}

bool is_dense(std::string_view sketch) { return sketch[kEncodingOffset] == kDense; }

std::string_view empty_sketch() {
  using std::string_view_literals::operator""sv;
  return "HYLL\1\0\0\0\0\0\0\0\0\0\0\x80\x7f\xff"sv;
}

std::optional<std::uint64_t> cached_count(std::string_view sketch) {
  const auto count = load<std::uint64_t>(sketch.data() + kCountOffset);
  return (count & kStaleBit) == 0 ? std::optional(count) : std::nullopt;
}

void set_cached_count(std::span<char> sketch, std::uint64_t count) { store(sketch.data() + kCountOffset, count); }

void mark_count_stale(std::span<char> sketch) {
  set_cached_count(sketch, load<std::uint64_t>(sketch.data() + kCountOffset) | kStaleBit);
}

Result<Histogram> histogram_of(std::string_view sketch) {
  if (is_dense(sketch)) return histogram_of(unpack(sketch));
  Histogram histogram{};
  FW_TRY(for_each_run(sketch, [&](std::size_t /*index*/, std::size_t length, std::uint8_t value) {
    histogram[value] += static_cast<std::uint32_t>(length);
  }));
  return histogram;
}

Histogram histogram_of(const Registers& registers) {
  // Neighbours are often equal; counting them apart keeps one increment from waiting for another.
  std::array<Histogram, 4> parts{};
  for (std::size_t index = 0; index < kRegisterCount; index += parts.size()) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < 4; ++part)
      ++parts[part][registers[index + part]];
  }
  Histogram histogram{};
  for (const Histogram& part : parts)
    std::ranges::transform(histogram, part, histogram.begin(), std::plus());
  return histogram;
}

Status merge_into(Registers& registers, std::string_view sketch) {
  if (is_dense(sketch)) {
    const Registers theirs = unpack(sketch);
    for (std::size_t index = 0; index < kRegisterCount; ++index) {
      registers[index] = std::max(registers[index], theirs[index]);
    }
    return Status::ok();
  }
  return for_each_run(sketch, [&](std::size_t index, std::size_t length, std::uint8_t value) {
    if (value == 0) return;
    for (std::uint8_t& own : std::span(registers).subspan(index, length))
      own = std::max(own, value);
  });
}

bool raise_dense(std::span<char> sketch, Observation observation) {
  const auto [index, rank] = observation;
  const std::uint32_t group = load_group(sketch.data(), index);
  const std::size_t shift = index % 4 * 6;
  const std::uint32_t old_rank = group >> shift & kRegisterMask;
  if (old_rank >= rank) return false;
  store_group(sketch.data(), index, group + ((rank - old_rank) << shift));
  return true;
}

Draft::Draft(std::string_view sketch, std::size_t most_sparse_bytes)
    : text_(sketch), most_sparse_bytes_(most_sparse_bytes), resume_{kHeaderBytes, 0} {}

Result<bool> Draft::raise(Observation observation) {
  const auto [index, rank] = observation;
  if (rank > kHighestRunValue) FW_TRY(make_dense());
  if (is_dense(text_)) return raise_dense(text_, observation);

  if (index <= last_index_) resume_ = {kHeaderBytes, 0};
  last_index_ = index;
  Place previous = resume_;
  Place place = resume_;
  Run run{};
  while (true) {
    if (place.offset >= text_.size()) return kCorrupt;
    run = run_at(text_, place.offset);
    if (index < place.index + run.length) break;
    resume_ = previous;
    previous = place;
    place = {place.offset + run.bytes, place.index + run.length};
  }
  if (run.value >= rank) return false;

  std::string pieces;
  append_run(pieces, run.value, index - place.index);
  append_run(pieces, rank, 1);
  append_run(pieces, run.value, place.index + run.length - index - 1);
  if (pieces.size() > run.bytes && text_.size() + pieces.size() - run.bytes > most_sparse_bytes_) {
    FW_TRY(make_dense());
    return raise_dense(text_, observation);
  }
  text_.replace(place.offset, run.bytes, pieces);
  join_runs(previous.offset);
  return true;
}

Status Draft::raise_to(const Registers& registers) {
  for (std::size_t index = 0; index < kRegisterCount && !is_dense(text_); ++index) {
    if (registers[index] != 0) FW_TRY(raise({index, registers[index]}));
  }
  if (is_dense(text_)) pack(registers, text_.data());
  return Status::ok();
}

// Looks only at the few runs around a change, so equal registers can have several encodings.
void Draft::join_runs(std::size_t offset) {
  constexpr int kSteps = 5;
  for (int step = 0; step < kSteps && offset + 1 < text_.size(); ++step) {
    const Run run = run_at(text_, offset);
    const Run next = run.value != 0 ? run_at(text_, offset + 1) : Run{};
    if (run.value != 0 && next.value == run.value && run.length + next.length <= kLongestValueRun) {
      text_.replace(offset, 2, 1, value_run(run.value, run.length + next.length));
    } else {
      offset += run.bytes;
    }
  }
}

Status Draft::make_dense() {
  if (is_dense(text_)) return Status::ok();
  std::string dense = text_.substr(0, kHeaderBytes);
  dense[kEncodingOffset] = kDense;
  dense.resize(kDenseBytes);
  FW_TRY(for_each_run(text_, [&](std::size_t index, std::size_t length, std::uint8_t value) {
    for (std::size_t part = 0; value != 0 && part < length; ++part)
      raise_dense(dense, {index + part, value});
  }));
  text_ = std::move(dense);
  return Status::ok();
}

}  // namespace flywheel::hll
