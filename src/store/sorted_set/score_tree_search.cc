#include <algorithm>

#include "flywheel/base/check.h"
#include "flywheel/base/prefetch.h"
#include "score_tree.h"

namespace flywheel {
namespace {

// A binary search without branches, which the processor could only guess at.
template <Ties kTies>
unsigned slots_below_score(const ScoreNode& node, double score) {
  const auto is_below = [&](unsigned slot) {
    return static_cast<unsigned>(kTies == Ties::kBelow ? node.scores[slot] <= score : node.scores[slot] < score);
  };
  if (node.size == 0) return 0;
  unsigned first = 0;
  for (unsigned left = node.size; left > 1; left -= left / 2) {
    first += left / 2 & -is_below(first + left / 2 - 1);
  }
  return first + is_below(first);
}

template <std::size_t kBytes>
void prefetch_lines(const void* start) {
  for (std::size_t offset = 0; offset < kBytes; offset += 64) {
    prefetch(start, offset);
  }
}

}  // namespace

ScoreNode* ScoreTree::enter(const ScoreNode& branch, unsigned slot) {
  ScoreNode* const child = as_branch(branch).children[slot].node;
  if (branch.height == 1) {
    prefetch_lines<sizeof(ScoreNode)>(child);
  } else {
    prefetch_lines<sizeof(ScoreBranch)>(child);
  }
  return child;
}

// Each name is a cache miss. So a round fetches up to six evenly spaced ones at once, and two rounds settle a node.
unsigned ScoreTree::slots_below_name(const ScoreNode& node, unsigned from, unsigned to, std::string_view name,
                                     Ties ties) const {
  const int below_if_less_than = ties == Ties::kBelow ? 1 : 0;
  while (from < to) {
    const unsigned stride = (to - from) / 7 + 1;
    for (unsigned probe = from + stride - 1; probe < to; probe += stride) {
      prefetch(&entry_at(node, probe));
    }
    while (from + stride <= to && entry_at(node, from + stride - 1).name().compare(name) < below_if_less_than) {
      from += stride;
    }
    to = std::min(to, from + stride - 1);
  }
  return from;
}

// How many slots hold this member or a lesser one.
unsigned ScoreTree::slots_up_to(const ScoreNode& node, ScoredMember member) const {
  const unsigned end = slots_below_score<Ties::kBelow>(node, member.score);
  if (end == 0 || node.scores[end - 1] != member.score) return end;
  return slots_below_name(node, slots_below_score<Ties::kAbove>(node, member.score), end, member.name, Ties::kBelow);
}

template <typename SlotsBelow>
std::size_t ScoreTree::count_by(const SlotsBelow& slots_below) const {
  std::size_t count = 0;
  for (const ScoreNode* node = root_;;) {
    const unsigned slots = slots_below(*node);
    if (node->height == 0 || slots == 0) return count + slots;
    const ScoreBranch& branch = as_branch(*node);
    node = enter(branch, slots - 1);
    for (unsigned slot = 0; slot < slots - 1; ++slot) {
      count += branch.children[slot].count;
    }
  }
}

std::size_t ScoreTree::rank_of(ScoredMember member) const {
  return count_by([&](const ScoreNode& node) { return slots_up_to(node, member); }) - 1;
}

std::size_t ScoreTree::count_below(double score, Ties ties) const {
  return count_by([&](const ScoreNode& node) {
    return ties == Ties::kBelow ? slots_below_score<Ties::kBelow>(node, score)
                                : slots_below_score<Ties::kAbove>(node, score);
  });
}

std::size_t ScoreTree::count_below(std::string_view name, Ties ties) const {
  return count_by([&](const ScoreNode& node) { return slots_below_name(node, 0, node.size, name, ties); });
}

ScoreTree::Path ScoreTree::path_to(std::size_t rank) const {
  Path path;
  ScoreNode* node = root_;
  for (unsigned height = node->height; height > 0; --height) {
    unsigned slot = 0;
    for (; rank >= as_branch(*node).children[slot].count; ++slot) {
      rank -= as_branch(*node).children[slot].count;
    }
    path[height] = {node, slot};
    node = enter(*node, slot);
  }
  FW_CHECK(rank < node->size);
  path[0] = {node, static_cast<unsigned>(rank)};
  return path;
}

ScoreTree::Path ScoreTree::path_to(double score, const Entry& entry) const {
  Path path;
  ScoreNode* node = root_;
  for (unsigned height = node->height; height > 0; --height) {
    path[height] = {node, slots_up_to(*node, {entry.name(), score}) - 1};
    node = enter(*node, path[height].slot);
  }
  // In the leaf, the reference tells the entry from others of its score without a look at their names.
  unsigned slot = slots_below_score<Ties::kAbove>(*node, score);
  while (slot < node->size && node->ref(slot) != heap_.ref_of(&entry)) {
    ++slot;
  }
  FW_CHECK(slot < node->size);
  path[0] = {node, slot};
  return path;
}

void ScoreTree::prefetch_entries(const ScoreNode& leaf, unsigned from, unsigned count) const {
  for (unsigned slot = from; slot < from + count; ++slot) {
    prefetch(&entry_at(leaf, slot));
  }
}

void ScoreTree::for_each(RankRange ranks, ScoreOrder order, ScoredVisitor visit) const {
  const bool ascending = order == ScoreOrder::kAscending;
  while (!ranks.empty()) {
    const auto [leaf, first] = path_to(ascending ? ranks.begin : ranks.end - 1)[0];
    const unsigned in_leaf = ascending ? leaf->size - first : first + 1;
    const auto count = static_cast<unsigned>(std::min<std::size_t>(in_leaf, ranks.size()));
    prefetch_entries(*leaf, ascending ? first : first + 1 - count, count);
    for (unsigned step = 0; step < count; ++step) {
      visit(member_at(*leaf, ascending ? first + step : first - step));
    }
    ranks = ascending ? RankRange{ranks.begin + count, ranks.end} : RankRange{ranks.begin, ranks.end - count};
  }
}

}  // namespace flywheel
