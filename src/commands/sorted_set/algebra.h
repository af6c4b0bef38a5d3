#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "flywheel/store/set/set.h"
#include "flywheel/store/sorted_set/sorted_set.h"
#include "member_list.h"

// Union, intersection and difference.
namespace flywheel::sorted_set {

// A sorted set, or a plain set whose members all score 1.
class Operand {
 public:
  // Requires one of the two types, or null.
  explicit Operand(const Entry* entry);

  std::size_t size() const { return size_; }
  std::optional<double> score_of(std::string_view name) const;
  // Stops calling `visit` once it has returned false.
  void for_each_while(FunctionRef<bool(ScoredMember)> visit) const;

  double weight = 1;

 private:
  bool is_plain_;
  SetView plain_;
  SortedSetView sorted_;
  std::size_t size_;
};

// How a member's weighted scores become one. kCount sums the weights alone.
enum class Aggregate : std::uint8_t { kSum, kMin, kMax, kCount };

// These two reorder the operands, and take scores from the smallest first, as Redis does: the rounding of a sum shows
// it.
void unite(const Hasher& hasher, std::span<Operand> operands, Aggregate aggregate, MemberList& result);
// Stops when `visit` returns false.
void intersect(std::span<Operand> operands, Aggregate aggregate, FunctionRef<bool(ScoredMember)> visit);
// The members of the first operand that are in no other.
void subtract(const Hasher& hasher, std::span<const Operand> operands, MemberList& result);

}  // namespace flywheel::sorted_set
