#include "script_cache.h"

#include "api.h"
#include "flywheel/base/text.h"
#include "runner.h"

namespace flywheel::script {

ScriptCache::ScriptCache(Runner& runner, const std::int64_t& memory_limit_bytes)
    : vm_(memory_limit_bytes, runner.engine().host().entropy()) {
  open_api(vm_.lua(), runner, ScriptKind::kScript);
}

ScriptCache::Index::const_iterator ScriptCache::find(std::string_view sha) const {
  const auto found = by_sha_.find(sha);
  return found != by_sha_.end() || sha.size() != sizeof(Sha1) ? found : by_sha_.find(to_lower(sha));
}

const Script* ScriptCache::peek(std::string_view sha) const {
  const auto found = find(sha);
  return found != by_sha_.end() ? &*found->second : nullptr;
}

const Script* ScriptCache::use(std::string_view sha) {
  const auto found = find(sha);
  if (found == by_sha_.end()) return nullptr;
  if (!found->second->is_pinned) unpinned_.splice(unpinned_.end(), unpinned_, found->second);
  return &*found->second;
}

Result<const Script*> ScriptCache::add(std::string_view text, bool pin) {
  const Sha1 sha = Sha1::of(text);
  if (use(sha.view()) == nullptr) {
    const Source source = FW_TRY(read_script(text));
    const Result<int> function = vm_.compile(source.body, "@user_script");
    if (!function) {
      return Status::failure("ERR Error compiling script (new function): " + std::string(function.message()));
    }
    if (!pin) make_room(text.size());
    unpinned_.push_back({.sha = sha, .function = *function, .flags = source.flags, .source_bytes = text.size()});
    unpinned_bytes_ += text.size();
    by_sha_.emplace(unpinned_.back().sha.view(), std::prev(unpinned_.end()));
  }
  const Scripts::iterator script = by_sha_.at(sha.view());
  if (pin && !script->is_pinned) {
    script->is_pinned = true;
    unpinned_bytes_ -= script->source_bytes;
    pinned_.splice(pinned_.end(), unpinned_, script);
  }
  return &*script;
}

void ScriptCache::make_room(std::size_t source_bytes) {
  while (unpinned_.size() >= kMostUnpinned ||
         (!unpinned_.empty() && unpinned_bytes_ + source_bytes > kMostUnpinnedBytes)) {
    const Script& oldest = unpinned_.front();
    vm_.release(oldest.function);
    unpinned_bytes_ -= oldest.source_bytes;
    by_sha_.erase(oldest.sha.view());
    unpinned_.pop_front();
    ++evictions_;
  }
}

void ScriptCache::flush() {
  for (const auto& [sha, script] : by_sha_) {
    vm_.release(script->function);
  }
  by_sha_ = Index();
  pinned_.clear();
  unpinned_.clear();
  unpinned_bytes_ = 0;
  vm_.collect();
}

// A node of the list has two links, and one of the index has a link, a hash and about one bucket.
std::size_t ScriptCache::index_bytes() const {
  return size() * (sizeof(Script) + sizeof(Index::value_type) + 5 * sizeof(void*));
}

}  // namespace flywheel::script
