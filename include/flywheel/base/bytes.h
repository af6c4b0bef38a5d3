#pragma once

#include <bit>
#include <cstddef>
#include <cstring>
#include <string_view>

namespace flywheel {

static_assert(std::endian::native == std::endian::little, "packed layouts assume a little-endian machine");

inline constexpr std::size_t kKiB = 1024;
inline constexpr std::size_t kMiB = 1024 * kKiB;
inline constexpr std::size_t kGiB = 1024 * kMiB;

// Reads a T from an address of any alignment.
template <typename T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
  return value;
}

// Writes a T to an address of any alignment.
template <typename T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof(T));  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
}

// The bytes of an object, valid for as long as it is.
template <typename T>
std::string_view bytes_of(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof(T)};  // NOLINT(bugprone-sizeof-expression)
}

// Copies `from`, which may be a null view, and returns the end of the copy. The ranges may overlap.
inline char* copy_bytes(char* to, std::string_view from) {
  if (!from.empty()) std::memmove(to, from.data(), from.size());
  return to + from.size();
}

constexpr std::size_t round_up(std::size_t value, std::size_t step) { return (value + step - 1) / step * step; }

}  // namespace flywheel
