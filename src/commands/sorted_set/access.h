#pragma once

#include <optional>
#include <span>

#include "flywheel/engine/call.h"
#include "flywheel/store/sorted_set/sorted_set.h"

// What the sorted-set and geo commands share: finding a set, changing it with the right events, and replying members.
namespace flywheel {

// An absent key gives an empty set.
Result<SortedSetView> read_sorted_set(const Call& call, const Key& key);
Result<SortedSet> open_sorted_set(const Call& call, const Key& key);

// The options of ZADD.
struct AddOptions {
  bool only_new = false;
  bool only_existing = false;
  bool only_greater = false;
  bool only_less = false;
  bool counts_changed = false;
  bool increments = false;  // Requires exactly one member.
};

// Does ZADD's work on the key that is argument 1, and replies. Returns whether anything changed.
Result<bool> add_members(Call& call, const AddOptions& options, std::span<const ScoredMember> members);

// Erases members and announces that, and erases the key if none is left. `set` must not be used afterwards.
void remove_ranks(const Call& call, const Key& key, SortedSet& set, RankRange ranks, std::string_view event);

// Replaces a key of any type by `members`, which are in order, or erases it if there are none. Replies their number.
void store_members(Call& call, const Key& key, std::span<const ScoredMember> members, std::string_view event);

void reply_score(Reply& reply, std::optional<double> score);

// Replies an array of members, which the caller then passes one by one.
class MemberReply {
 public:
  enum class Shape : std::uint8_t { kNames, kFlat, kPairs };

  // RESP3 pairs each name with its score; RESP2 alternates them.
  static Shape shape_for(const Reply& reply, bool with_scores) {
    return !with_scores ? Shape::kNames : reply.resp3() ? Shape::kPairs : Shape::kFlat;
  }

  MemberReply(Reply& reply, std::size_t members, Shape shape) : reply_(reply), shape_(shape) {
    reply.array(shape == Shape::kFlat ? 2 * members : members);
  }
  MemberReply(Reply& reply, std::size_t members, bool with_scores)
      : MemberReply(reply, members, shape_for(reply, with_scores)) {}

  void operator()(ScoredMember member) const {
    if (shape_ == Shape::kPairs) reply_.array(2);
    reply_.bulk(member.name);
    if (shape_ != Shape::kNames) reply_.real(member.score);
  }

 private:
  Reply& reply_;
  Shape shape_;
};

}  // namespace flywheel
