#pragma once

#include <algorithm>
#include <memory_resource>
#include <span>
#include <vector>

#include "flywheel/base/bytes.h"
#include "flywheel/store/sorted_set/scored_member.h"

namespace flywheel {

// Copies of members that a command gathers before it replies or stores them.
class MemberList {
 public:
  // Returns the copy. Its name lasts as long as the list.
  ScoredMember add(ScoredMember member) {
    auto* const name = static_cast<char*>(names_.allocate(member.name.size() + 1, 1));
    copy_bytes(name, member.name);
    return members_.emplace_back(ScoredMember{{name, member.name.size()}, member.score});
  }

  std::span<ScoredMember> members() { return members_; }
  std::size_t size() const { return members_.size(); }

  std::span<const ScoredMember> sorted() {
    if (!std::is_sorted(members_.begin(), members_.end())) std::sort(members_.begin(), members_.end());
    return members_;
  }

 private:
  std::pmr::monotonic_buffer_resource names_;
  std::vector<ScoredMember> members_;
};

}  // namespace flywheel
