#include "broadcasts.h"

#include <algorithm>
#include <vector>

#include "encoded_bulks.h"

namespace flywheel {

void Broadcasts::listen(std::string_view prefix, std::uint64_t session_id, bool hears_own_changes) {
  prefixes_.ensure(prefix, memory_).listeners[session_id] = hears_own_changes;
}

void Broadcasts::stop_listening(std::string_view prefix, std::uint64_t session_id) {
  auto& listeners = prefixes_.at(prefix).listeners;
  listeners.erase(session_id);
  if (!listeners.empty()) return;
  pending_.erase(prefix);
  prefixes_.erase(prefix);
}

void Broadcasts::note_change(std::string_view key, std::uint64_t writer_id) {
  prefixes_.for_each_match(key, [&](std::string_view name, Prefix& prefix) {
    if (prefix.changes.empty()) pending_.emplace(name, &prefix);
    std::uint64_t& only_writer_id =
        prefix.changes.try_emplace(std::pmr::string(key, &memory_), writer_id).first->second;
    if (only_writer_id != writer_id) only_writer_id = 0;
  });
}

Broadcasts::Batch Broadcasts::encode(const Prefix& prefix, std::uint64_t skipped_writer_id) const {
  std::pmr::vector<std::string_view> keys(&memory_);
  keys.reserve(prefix.changes.size());
  for (const auto& [key, writer_id] : prefix.changes) {
    if (writer_id == 0 || writer_id != skipped_writer_id) keys.push_back(key);
  }
  return {.count = keys.size(), .keys = encode_bulks(keys, memory_)};
}

void Broadcasts::send_pending(FunctionRef<void(std::uint64_t, const Batch&)> send) {
  for (const auto& [name, prefix] : pending_) {
    std::pmr::vector<std::uint64_t> writer_ids(&memory_);
    for (const auto& [key, writer_id] : prefix->changes) {
      if (writer_ids.empty() || writer_ids.back() != writer_id) writer_ids.push_back(writer_id);
    }
    std::ranges::sort(writer_ids);
    const Batch whole = encode(*prefix, 0);
    for (const auto& [id, hears_own_changes] : prefix->listeners) {
      const Batch batch =
          hears_own_changes || !std::ranges::binary_search(writer_ids, id) ? whole : encode(*prefix, id);
      if (batch.count > 0) send(id, batch);
    }
    prefix->changes.clear();
  }
  pending_.clear();
}

}  // namespace flywheel
