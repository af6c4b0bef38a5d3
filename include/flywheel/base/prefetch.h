#pragma once

#include <cstddef>

namespace flywheel {

// Starts loading the cache line at `offset` bytes from `address`, which need not be valid.
inline void prefetch(const void* address, std::size_t offset = 0) {
  __builtin_prefetch(static_cast<const char*>(address) + offset);
  // g++ takes a function that only prefetches for one without effects, and drops the calls to it.
  asm volatile("");
}

}  // namespace flywheel
