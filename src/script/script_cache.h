#pragma once

#include <cstdint>
#include <list>
#include <string_view>
#include <unordered_map>

#include "flywheel/base/bytes.h"
#include "sha1.h"
#include "source.h"
#include "vm.h"

namespace flywheel::script {

class Runner;

struct Script {
  Sha1 sha;
  int function;  // A reference in the Vm's registry.
  ScriptFlags flags;
  std::size_t source_bytes;
  bool is_pinned;
};

// The compiled scripts, by the SHA-1 of their text, and the Vm that they run in. Those that SCRIPT LOAD gave stay until
// a flush. Of those that only EVAL gave, the least recently used leave when there are too many.
class ScriptCache {
 public:
  static constexpr std::size_t kMostUnpinned = 500;
  static constexpr std::size_t kMostUnpinnedBytes = 64 * kMiB;

  ScriptCache(Runner& runner, const std::int64_t& memory_limit_bytes);

  Vm& vm() { return vm_; }
  const Vm& vm() const { return vm_; }

  // A Script lasts until the next add() or flush(). Digests are taken in any letter case.
  Result<const Script*> add(std::string_view text, bool pin);
  const Script* use(std::string_view sha);
  const Script* peek(std::string_view sha) const;
  void flush();

  std::size_t size() const { return by_sha_.size(); }
  // Memory outside the Vm.
  std::size_t index_bytes() const;
  std::uint64_t evictions() const { return evictions_; }
  void reset_evictions() { evictions_ = 0; }

 private:
  using Scripts = std::list<Script>;
  using Index = std::unordered_map<std::string_view, Scripts::iterator>;

  Index::const_iterator find(std::string_view sha) const;
  void make_room(std::size_t source_bytes);

  Vm vm_;
  Scripts pinned_;
  Scripts unpinned_;  // The least recently used comes first.
  Index by_sha_;
  std::size_t unpinned_bytes_ = 0;
  std::uint64_t evictions_ = 0;
};

}  // namespace flywheel::script
