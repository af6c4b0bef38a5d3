#include "packed_sorted_set.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "flywheel/base/check.h"
#include "flywheel/store/packed_item.h"
#include "flywheel/store/value.h"

namespace flywheel {
namespace {

constexpr std::array<double, 7> kPowersOfTen = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

void write_packed(std::string_view body, ValueSink& sink) {
  const PackedSortedSet set(body);
  sink.begin(Type::kSortedSet, set.size(), false);
  set.for_each({0, set.size()}, ScoreOrder::kAscending,
               [&](ScoredMember member) { sink.element({.name = member.name, .score = member.score}); });
}

}  // namespace

const PackedForm kPackedSortedSetForm = {.type = Type::kSortedSet, .encoding = "listpack", .write = write_packed};

PackedScore::PackedScore(double score) {
  for (unsigned places = 0; places < kPowersOfTen.size(); ++places) {
    const double scaled = score * kPowersOfTen[places];
    if (std::abs(scaled) > 0x1p53) break;
    const auto digits = static_cast<std::int64_t>(scaled + std::copysign(0.5, scaled));
    if (static_cast<double>(digits) / kPowersOfTen[places] != score) continue;
    const bool is_small = places == 0 && digits >= 0 && digits < 256 - kSmallInteger;
    const auto width = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(digits < 0 ? ~digits : digits)));
    bytes_[0] = static_cast<char>(is_small ? kSmallInteger + digits : 8 * places + width / 8 + 1);
    store(&bytes_[1], digits);
    return;
  }
  bytes_[0] = kDouble;
  store(&bytes_[1], score);
}

double PackedScore::value_at(const char* at) {
  const unsigned first = load<std::uint8_t>(at);
  if (first >= kSmallInteger) return first - kSmallInteger;
  if (first == kDouble) return load<double>(at + 1);
  std::int64_t digits = load<std::int8_t>(at + first % 8);  // NOLINT(bugprone-signed-char-misuse): it holds the sign.
  for (unsigned byte = first % 8 - 1; byte > 0; --byte) {
    digits = digits * 256 + load<std::uint8_t>(at + byte);
  }
  return static_cast<double>(digits) / kPowersOfTen[first / 8];
}

std::size_t PackedSortedSet::score_offset(std::size_t offset) const { return offset + packed_size_at(at(offset)); }

std::size_t PackedSortedSet::skip(std::size_t offset, std::size_t members) const {
  for (; members > 0; --members) {
    offset = score_offset(offset);
    offset += PackedScore::size_at(at(offset));
  }
  return offset;
}

template <typename Passes>
PackedSortedSet::Position PackedSortedSet::pass_while(const Passes& passes) const {
  Position position = {.rank = 0, .offset = sizeof(Count)};
  for (; position.offset < body_.size() && passes(position.offset); ++position.rank) {
    position.offset = skip(position.offset, 1);
  }
  return position;
}

std::optional<std::size_t> PackedSortedSet::find(std::string_view name) const {
  const PackedItem item(name);
  const std::size_t found = pass_while([&](std::size_t offset) { return !item.equals_item_at(at(offset)); }).offset;
  return found < body_.size() ? std::optional(found) : std::nullopt;
}

PackedSortedSet::Position PackedSortedSet::pass_lesser(ScoredMember member) const {
  return pass_while([&](std::size_t offset) {
    const double score = score_at(offset);
    return score < member.score || (score == member.score && UnpackedItem(at(offset)).view() < member.name);
  });
}

std::size_t PackedSortedSet::count_below(double score, Ties ties) const {
  const auto is_below = [&](std::size_t offset) {
    return ties == Ties::kBelow ? score_at(offset) <= score : score_at(offset) < score;
  };
  return pass_while(is_below).rank;
}

std::size_t PackedSortedSet::count_below(std::string_view name, Ties ties) const {
  const auto is_below = [&](std::size_t offset) {
    const UnpackedItem item(at(offset));
    return ties == Ties::kBelow ? item.view() <= name : item.view() < name;
  };
  return pass_while(is_below).rank;
}

void PackedSortedSet::visit_at(std::size_t offset, ScoredVisitor visit) const {
  visit({UnpackedItem(at(offset)).view(), score_at(offset)});
}

void PackedSortedSet::for_each(RankRange ranks, ScoreOrder order, ScoredVisitor visit) const {
  // Members can only be walked forwards.
  std::vector<std::size_t> postponed;
  const bool postpone = order == ScoreOrder::kDescending && ranks.size() > 1;
  if (postpone) postponed.reserve(ranks.size());
  std::size_t offset = offset_of_rank(ranks.begin);
  for (std::size_t left = ranks.size(); left > 0; --left, offset = skip(offset, 1)) {
    if (postpone) {
      postponed.push_back(offset);
    } else {
      visit_at(offset, visit);
    }
  }
  for (; !postponed.empty(); postponed.pop_back()) {
    visit_at(postponed.back(), visit);
  }
}

void PackedSortedSet::check_invariants() const {
  FW_CHECK(offset_of_rank(size()) == body_.size());
  std::size_t offset = sizeof(Count);
  for (std::size_t rank = 1; rank < size(); ++rank) {
    const std::size_t next = skip(offset, 1);
    visit_at(offset, [&](ScoredMember a) { visit_at(next, [&](ScoredMember b) { FW_CHECK(a < b); }); });
    offset = next;
  }
}

}  // namespace flywheel
