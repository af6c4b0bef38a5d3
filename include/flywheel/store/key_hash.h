#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "flywheel/base/random.h"

namespace flywheel {

// All that the store needs to find a name again without having it.
//
//   bits 53-40: slot (0 for a member of a collection) | 39-8: order | 7-0: tag, never 0
//
// The slot picks a table, the order a segment and a bucket in it, and the tag helps to tell entries apart.
struct KeyHash {
  static constexpr std::size_t kKeyBytes = 7;
  static constexpr std::size_t kMemberBytes = 5;

  std::uint64_t bits;

  unsigned slot() const { return static_cast<unsigned>(bits >> 40); }
  std::uint32_t order() const { return static_cast<std::uint32_t>(bits >> 8); }
  std::uint8_t tag() const { return static_cast<std::uint8_t>(bits); }
  // Slot and order together: the place in a SCAN.
  std::uint64_t position() const { return bits >> 8; }

  bool operator==(const KeyHash&) const = default;
};

// A name with its hash, so that it is hashed once per command. It borrows the name.
struct Key {
  std::string_view name;
  KeyHash hash;
};

// XXH3 under a secret that is random throughout, so that nobody can choose names that collide.
class Hasher {
 public:
  explicit Hasher(Random& random);

  std::uint64_t operator()(std::string_view bytes) const;
  Key member(std::string_view name) const;
  Key key(std::string_view name) const;

 private:
  std::array<std::uint64_t, 24> secret_;
};

}  // namespace flywheel
