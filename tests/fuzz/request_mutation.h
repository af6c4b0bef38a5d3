#pragma once

#include <cstdint>
#include <string>

#include "harness/request_mutator.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace flywheel {

// The body of LLVMFuzzerCustomMutator, for an input of one byte of choices and then lines of requests. One change in
// `bytewise_one_in` is libFuzzer's own.
inline std::size_t mutate_requests(const RequestMutator& mutator, unsigned bytewise_one_in, std::uint8_t* data,
                                   std::size_t size, std::size_t max_size, unsigned seed) {
  Random random(seed);
  if (size == 0 || random.one_in(bytewise_one_in)) return LLVMFuzzerMutate(data, size, max_size);
  const std::string lines = mutator.mutate({reinterpret_cast<const char*>(data) + 1, size - 1}, random);
  return 1 + lines.copy(reinterpret_cast<char*>(data) + 1, max_size - 1);
}

}  // namespace flywheel
