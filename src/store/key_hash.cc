#include "flywheel/store/key_hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>

#include "flywheel/base/slot.h"

namespace flywheel {

Hasher::Hasher(Random& random) : secret_() {
  std::ranges::generate(secret_, [&] { return random.next(); });
}

std::uint64_t Hasher::operator()(std::string_view bytes) const {
  return XXH3_64bits_withSecret(bytes.data(), bytes.size(), secret_.data(), sizeof(secret_));
}

Key Hasher::member(std::string_view name) const {
  const std::uint64_t bits = (*this)(name) >> 24;
  return {name, {(bits & 0xff) == 0 ? bits | 1 : bits}};
}

Key Hasher::key(std::string_view name) const {
  return {name, {member(name).hash.bits | std::uint64_t{slot_of(name)} << 40}};
}

}  // namespace flywheel
