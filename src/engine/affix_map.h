#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory_resource>
#include <string_view>
#include <utility>

#include "flywheel/engine/name_map.h"
#include "flywheel/engine/roster.h"

namespace flywheel {

enum class Affix : std::uint8_t { kPrefix, kSuffix };

// Finds the values filed under any prefix, or any suffix, of a text, with one look-up for each length that is in use.
// Values never move.
template <Affix kAffix, typename Value>
class AffixMap {
 public:
  AffixMap(const Hasher& hasher, std::pmr::memory_resource& memory)
      : values_(0, NameHash{&hasher}, {}, &memory), counts_by_length_(&memory) {}

  bool empty() const { return values_.empty(); }
  std::size_t size() const { return values_.size(); }

  // The value under `affix`, made from `arguments` if there is none.
  template <typename... Arguments>
  Value& ensure(std::string_view affix, Arguments&&... arguments) {
    const auto [place, is_new] =
        values_.try_emplace(std::pmr::string(affix, values_.get_allocator()), std::forward<Arguments>(arguments)...);
    if (is_new) ++counts_by_length_[affix.size()];
    return place->second;
  }

  // These two require that it is there.
  Value& at(std::string_view affix) { return values_.find(affix)->second; }
  void erase(std::string_view affix) {
    if (--counts_by_length_[affix.size()] == 0) counts_by_length_.erase(affix.size());
    values_.erase(values_.find(affix));
    if (is_sparse(values_.size(), values_.bucket_count())) values_.rehash(0);
  }

  // Calls visit(affix, value), shortest first. It must not add or erase.
  template <typename Visit>
  void for_each_match(std::string_view text, const Visit& visit) {
    for (const auto& [length, count] : counts_by_length_) {
      if (length > text.size()) return;
      const auto found = values_.find(text.substr(kAffix == Affix::kPrefix ? 0 : text.size() - length, length));
      if (found != values_.end()) visit(std::string_view(found->first), found->second);
    }
  }

 private:
  NameMap<Value> values_;
  std::pmr::map<std::size_t, std::size_t> counts_by_length_;
};

}  // namespace flywheel
