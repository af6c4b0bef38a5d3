#pragma once

#include <memory_resource>
#include <string>
#include <string_view>
#include <unordered_map>

#include "flywheel/store/key_hash.h"

namespace flywheel {

struct NameHash {
  using is_transparent = void;

  const Hasher* hasher;

  std::size_t operator()(std::string_view name) const { return (*hasher)(name); }
};

struct NameEqual {
  using is_transparent = void;

  bool operator()(std::string_view a, std::string_view b) const { return a == b; }
};

// For what clients attach to names: subscriptions, watches, waiters. Its nodes never move, and no choice of names
// degrades it. Make one with NameMap<T>(0, NameHash{&hasher}, {}, &memory).
template <typename T>
using NameMap = std::pmr::unordered_map<std::pmr::string, T, NameHash, NameEqual>;

}  // namespace flywheel
