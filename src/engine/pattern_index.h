#pragma once

#include <memory_resource>
#include <string_view>
#include <unordered_set>

#include "affix_map.h"
#include "flywheel/base/function_ref.h"
#include "flywheel/engine/roster.h"

namespace flywheel {

// Finds the patterns that match a channel without trying them all. A pattern is filed under the plain text before its
// first wildcard, and there under the plain text after its last:
//
//   "__keyspace@*__:cart"  ->  ["__keyspace@"]["__:cart"]          "news.*"  ->  ["news."][""]
//
// Only those that agree with the channel at both ends are tried.
class PatternIndex {
 public:
  PatternIndex(const Hasher& hasher, std::pmr::memory_resource& memory)
      : hasher_(hasher), memory_(memory), by_prefix_(hasher, memory) {}

  // A pattern is borrowed from add() until remove().
  void add(const Roster::Topic& pattern);
  void remove(const Roster::Topic& pattern);
  void for_each_match(std::string_view channel, FunctionRef<void(const Roster::Topic&)> visit);

 private:
  using Patterns = std::pmr::unordered_set<const Roster::Topic*, Roster::TopicHash>;
  using BySuffix = AffixMap<Affix::kSuffix, Patterns>;

  const Hasher& hasher_;
  std::pmr::memory_resource& memory_;
  AffixMap<Affix::kPrefix, BySuffix> by_prefix_;
};

}  // namespace flywheel
