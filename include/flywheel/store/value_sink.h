#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "flywheel/store/entry.h"

namespace flywheel {

enum class Type : std::uint8_t { kString, kList, kSet, kSortedSet, kHash, kStream };

// As TYPE replies.
std::string_view name_of(Type type);

// One item of a list, or one member of a set, sorted set or hash.
struct Element {
  std::string_view name;
  std::string_view value;                  // Of a hash.
  std::int64_t deadline_ms = kNoDeadline;  // Of a hash.
  double score = 0;                        // Of a sorted set.
};

// Takes a value apart from how it is stored: for snapshots, digests, and commands that read several types.
// Views last for the call. Lists arrive in order; sets, sorted sets and hashes in any.
class ValueSink {
 public:
  virtual ~ValueSink() = default;

  virtual void string(std::string_view /*text*/) {}

  // Comes first for a collection, and exactly `size` elements follow.
  virtual void begin(Type /*type*/, std::size_t /*size*/, bool /*has_deadlines*/) {}
  virtual void element(const Element& /*element*/) {}
};

}  // namespace flywheel
