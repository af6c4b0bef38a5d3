#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <string>
#include <string_view>

#include "affix_map.h"
#include "flywheel/base/function_ref.h"
#include "flywheel/base/shared_bytes.h"

namespace flywheel {

// The prefixes of sessions that track by broadcast, and the keys under each that have changed in this turn.
class Broadcasts {
 public:
  // Some keys, for Reply::encoded().
  struct Batch {
    std::size_t count;
    SharedBytes keys;
  };

  Broadcasts(const Hasher& hasher, std::pmr::memory_resource& memory)
      : memory_(memory), prefixes_(hasher, memory), pending_(&memory) {}

  std::size_t prefix_count() const { return prefixes_.size(); }
  // Listening again only changes `hears_own_changes`.
  void listen(std::string_view prefix, std::uint64_t session_id, bool hears_own_changes);
  // Requires that the session listens to the prefix.
  void stop_listening(std::string_view prefix, std::uint64_t session_id);

  // `writer_id` is 0 for a change that no session asked for.
  void note_change(std::string_view key, std::uint64_t writer_id);
  bool any_pending() const { return !pending_.empty(); }
  // One batch for each prefix and listener, with prefixes and keys in byte order.
  void send_pending(FunctionRef<void(std::uint64_t session_id, const Batch&)> send);

 private:
  struct Prefix {
    explicit Prefix(std::pmr::memory_resource& memory) : listeners(&memory), changes(&memory) {}

    std::pmr::map<std::uint64_t, bool> listeners;            // Whether each hears its own changes.
    std::pmr::map<std::pmr::string, std::uint64_t> changes;  // Each key's only writer, or 0.
  };

  Batch encode(const Prefix& prefix, std::uint64_t skipped_writer_id) const;

  std::pmr::memory_resource& memory_;
  AffixMap<Affix::kPrefix, Prefix> prefixes_;
  std::pmr::map<std::string_view, Prefix*> pending_;  // Those with changes.
};

}  // namespace flywheel
