#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "flywheel/base/bytes.h"
#include "flywheel/store/sorted_set/scored_member.h"

namespace flywheel {

// A score in 1 to 9 bytes. The first byte says what follows:
//
//   0-55     8 x places + n: a signed integer of n bytes, to be divided by 10^places
//   56       the 8 bytes of the double
//   64-255   nothing: it is the integer 0 to 191
//
// A decimal form is used only if the division gives back exactly the score, so 19.99 takes 3 bytes.
class PackedScore {
 public:
  explicit PackedScore(double score);

  std::string_view bytes() const { return {bytes_.data(), size_at(bytes_.data())}; }

  static std::size_t size_at(const char* at) {
    const unsigned first = load<std::uint8_t>(at);
    return first >= kSmallInteger ? 1 : first == kDouble ? 9 : 1 + first % 8;
  }
  static double value_at(const char* at);

 private:
  static constexpr unsigned kDouble = 56;
  static constexpr unsigned kSmallInteger = 64;

  std::array<char, 9> bytes_;
};

// Reads the body of a Form::kPackedSortedSet, whose members are in order:
//
//   count (4) | name (a PackedItem) | score (a PackedScore) | name | score | ...
//
// An offset is where a member starts in the body, or the body's end.
class PackedSortedSet {
 public:
  using Count = std::uint32_t;
  static constexpr std::string_view kEmptyBody{"\0\0\0\0", sizeof(Count)};

  explicit PackedSortedSet(std::string_view body) : body_(body) {}

  std::size_t size() const { return load<Count>(body_.data()); }

  std::optional<std::size_t> find(std::string_view name) const;
  double score_at(std::size_t offset) const { return PackedScore::value_at(at(score_offset(offset))); }
  std::size_t score_offset(std::size_t offset) const;
  // The offset `members` further on.
  std::size_t skip(std::size_t offset, std::size_t members) const;
  std::size_t offset_of_rank(std::size_t rank) const { return skip(sizeof(Count), rank); }
  // Of the first member that is not less than this one.
  std::size_t offset_for(ScoredMember member) const { return pass_lesser(member).offset; }

  // As in SortedSetView.
  std::size_t rank_of(ScoredMember member) const { return pass_lesser(member).rank; }
  std::size_t count_below(double score, Ties ties) const;
  std::size_t count_below(std::string_view name, Ties ties) const;
  void for_each(RankRange ranks, ScoreOrder order, ScoredVisitor visit) const;
  void check_invariants() const;

 private:
  struct Position {
    std::size_t rank;
    std::size_t offset;
  };

  const char* at(std::size_t offset) const { return body_.data() + offset; }
  template <typename Passes>
  Position pass_while(const Passes& passes) const;
  Position pass_lesser(ScoredMember member) const;
  void visit_at(std::size_t offset, ScoredVisitor visit) const;

  std::string_view body_;
};

}  // namespace flywheel
