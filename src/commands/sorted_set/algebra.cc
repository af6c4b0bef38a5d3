#include "algebra.h"

#include <algorithm>
#include <cmath>
#include <memory_resource>
#include <unordered_map>
#include <vector>

namespace flywheel::sorted_set {
namespace {

// Finds the members of a list by name.
class MemberIndex {
 public:
  MemberIndex(const Hasher& hasher, MemberList& list, std::size_t expected_size)
      : list_(list), positions_(expected_size, Hash{&hasher}, &memory_) {}

  // Valid until the next add().
  ScoredMember* find(std::string_view name) const {
    const auto found = positions_.find(name);
    return found != positions_.end() ? &list_.members()[found->second] : nullptr;
  }

  void add(ScoredMember member) {
    const std::size_t position = list_.size();
    positions_.emplace(list_.add(member).name, position);
  }

 private:
  struct Hash {
    std::size_t operator()(std::string_view name) const { return (*hasher)(name); }
    const Hasher* hasher;
  };

  MemberList& list_;
  std::pmr::monotonic_buffer_resource memory_;
  std::pmr::unordered_map<std::string_view, std::size_t, Hash> positions_;
};

// Zero times infinity, and the sum of opposite infinities, count as zero.
double or_zero(double score) { return std::isnan(score) ? 0 : score; }

double weighted(const Operand& operand, double score, Aggregate aggregate) {
  return aggregate == Aggregate::kCount ? operand.weight : operand.weight * score;
}

double combined(double total, double score, Aggregate aggregate) {
  if (aggregate == Aggregate::kMin) return score < total ? score : total;
  if (aggregate == Aggregate::kMax) return score > total ? score : total;
  return or_zero(total + score);
}

void sort_by_size(std::span<Operand> operands) {
  std::stable_sort(operands.begin(), operands.end(),
                   [](const Operand& a, const Operand& b) { return a.size() < b.size(); });
}

}  // namespace

Operand::Operand(const Entry* entry)
    : is_plain_(entry != nullptr && type_of(*entry) == Type::kSet),
      plain_(is_plain_ ? entry : nullptr),
      sorted_(is_plain_ ? nullptr : entry),
      size_(is_plain_ ? plain_.size() : sorted_.size()) {}

std::optional<double> Operand::score_of(std::string_view name) const {
  if (!is_plain_) return sorted_.score_of(name);
  return plain_.contains(name) ? std::optional(1.0) : std::nullopt;
}

void Operand::for_each_while(FunctionRef<bool(ScoredMember)> visit) const {
  if (is_plain_) {
    plain_.for_each_while([&](std::string_view name) { return visit({name, 1}); });
    return;
  }
  constexpr std::size_t kBatch = 128;
  bool goes_on = true;
  for (std::size_t rank = 0; goes_on && rank < size_; rank += kBatch) {
    sorted_.for_each({rank, std::min(rank + kBatch, size_)}, ScoreOrder::kAscending,
                     [&](ScoredMember member) { goes_on = goes_on && visit(member); });
  }
}

void unite(const Hasher& hasher, std::span<Operand> operands, Aggregate aggregate, MemberList& result) {
  sort_by_size(operands);
  MemberIndex index(hasher, result, operands.back().size());
  for (const Operand& operand : operands) {
    operand.for_each_while([&](ScoredMember member) {
      member.score = or_zero(weighted(operand, member.score, aggregate));
      if (ScoredMember* const earlier = index.find(member.name)) {
        earlier->score = combined(earlier->score, member.score, aggregate);
      } else {
        index.add(member);
      }
      return true;
    });
  }
}

void intersect(std::span<Operand> operands, Aggregate aggregate, FunctionRef<bool(ScoredMember)> visit) {
  sort_by_size(operands);
  operands.front().for_each_while([&](ScoredMember member) {
    member.score = or_zero(weighted(operands.front(), member.score, aggregate));
    for (const Operand& other : operands.subspan(1)) {
      const std::optional<double> score = other.score_of(member.name);
      if (!score) return true;
      member.score = combined(member.score, weighted(other, *score, aggregate), aggregate);
    }
    return visit(member);
  });
}

// Operands much smaller than the first are merged into one index, and the others are asked. So the cost follows the
// sum of the sizes, however many operands there are.
void subtract(const Hasher& hasher, std::span<const Operand> operands, MemberList& result) {
  MemberList merged;
  MemberIndex index(hasher, merged, 0);
  std::vector<const Operand*> asked;
  for (const Operand& operand : operands.subspan(1)) {
    if (operand.size() >= operands.front().size() / 4) {
      asked.push_back(&operand);
      continue;
    }
    operand.for_each_while([&](ScoredMember member) {
      if (index.find(member.name) == nullptr) index.add(member);
      return true;
    });
  }
  operands.front().for_each_while([&](ScoredMember member) {
    const auto has_it = [&](const Operand* operand) { return operand->score_of(member.name).has_value(); };
    if (index.find(member.name) == nullptr && std::none_of(asked.begin(), asked.end(), has_it)) result.add(member);
    return true;
  });
}

}  // namespace flywheel::sorted_set
