#include "score_tree.h"

#include <algorithm>
#include <new>
#include <optional>
#include <utility>

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

// A neighbour with more slots than this is not worth filling up.
constexpr unsigned kRoomySlots = ScoreNode::kSlots - 6;
// A merged node leaves some room, so that the next insert does not split it again.
constexpr unsigned kMostMergedSlots = ScoreNode::kSlots - 4;

std::size_t bytes_of_node(unsigned height) { return height == 0 ? sizeof(ScoreNode) : sizeof(ScoreBranch); }

// A leaf's is known without a visit.
std::size_t size_of_child(const ScoreBranch& parent, unsigned slot) {
  return parent.height == 1 ? parent.children[slot].count : parent.children[slot].node->size;
}

// Of the children at `slot` and the one after.
void even_out(ScoreBranch& parent, unsigned slot) {
  ScoreNode* const left = parent.children[slot].node;
  ScoreNode* const right = parent.children[slot + 1].node;
  left->share_with(*right, (left->size + right->size) / 2U);
  parent.adopt(slot, left);
  parent.adopt(slot + 1, right);
}

}  // namespace

ScoreNode* ScoreTree::create_node(unsigned height) {
  FW_CHECK(height < kMostLevels);
  void* const memory = heap_.allocate(bytes_of_node(height));
  ScoreNode* const node = height == 0 ? new (memory) ScoreNode : new (memory) ScoreBranch;
  node->height = static_cast<std::uint8_t>(height);
  node_bytes_ += Heap::charged_size(bytes_of_node(height));
  return node;
}

void ScoreTree::free_node(ScoreNode* node) {
  node_bytes_ -= Heap::charged_size(bytes_of_node(node->height));
  heap_.free(node, bytes_of_node(node->height));
}

// Full nodes are relieved on the way down, so a parent always has a slot to spare.
void ScoreTree::insert(double score, const Entry& entry) {
  const ScoredMember member = {entry.name(), score};
  if (root_->size == ScoreNode::kSlots) {
    ScoreBranch& root = as_branch(*create_node(root_->height + 1U));
    root.open(0, 1);
    root.adopt(0, root_);
    root_ = &root;
  }
  ScoreNode* node = root_;
  while (node->height > 0) {
    ScoreBranch& branch = as_branch(*node);
    const unsigned lesser = slots_up_to(branch, member);
    const unsigned slot = std::max(lesser, 1U) - 1;
    ScoreNode* const child = enter(branch, slot);
    if (child->size == ScoreNode::kSlots) {
      make_room(branch, slot);
      continue;
    }
    if (lesser == 0) branch.set(0, score, heap_.ref_of(&entry));
    ++branch.children[slot].count;
    node = child;
  }
  const unsigned slot = slots_up_to(*node, member);
  node->open(slot, 1);
  node->set(slot, score, heap_.ref_of(&entry));
}

void ScoreTree::make_room(ScoreBranch& parent, unsigned slot) {
  if (slot > 0 && size_of_child(parent, slot - 1) <= kRoomySlots) {
    even_out(parent, slot - 1);
    return;
  }
  if (slot + 1 == parent.size || size_of_child(parent, slot + 1) > kRoomySlots) {
    parent.open(slot + 1, 1);
    parent.children[slot + 1].node = create_node(parent.height - 1U);
  }
  even_out(parent, slot);
}

void ScoreTree::erase(double score, const Entry& entry) { erase_slots(path_to(score, entry), 1); }

void ScoreTree::erase(RankRange ranks, FunctionRef<void(const Entry&)> erased) {
  while (!ranks.empty()) {
    const Path path = path_to(ranks.begin);
    const auto [leaf, first] = path[0];
    const auto count = static_cast<unsigned>(std::min<std::size_t>(leaf->size - first, ranks.size()));
    prefetch_entries(*leaf, first, count);
    for (unsigned slot = first; slot < first + count; ++slot) {
      erased(entry_at(*leaf, slot));
    }
    erase_slots(path, count);
    ranks.end -= count;
  }
}

// Removes `count` slots from the path's leaf, and mends the branches above it. It reads no entry.
void ScoreTree::erase_slots(const Path& path, unsigned count) {
  path[0].node->close(path[0].slot, count);
  for (unsigned height = 1; height <= root_->height; ++height) {
    ScoreBranch& branch = as_branch(*path[height].node);
    const unsigned slot = path[height].slot;
    const ScoreNode& child = *path[height - 1].node;
    if (child.size < kFewestSlots) {
      refill(branch, slot);
    } else {
      branch.set(slot, child.scores[0], child.ref(0));
      branch.children[slot].count -= count;
    }
  }
  if (root_->height > 0 && root_->size == 1) free_node(std::exchange(root_, as_branch(*root_).children[0].node));
}

// Joins the child at `slot` to a neighbour, or takes slots from one.
void ScoreTree::refill(ScoreBranch& parent, unsigned slot) {
  const unsigned first = std::max(slot, 1U) - 1;
  ScoreNode* const left = parent.children[first].node;
  ScoreNode* const right = parent.children[first + 1].node;
  const unsigned slots = left->size + right->size;
  if (slots > kMostMergedSlots) {
    even_out(parent, first);
    return;
  }
  left->share_with(*right, slots);
  free_node(right);
  parent.close(first + 1, 1);
  parent.adopt(first, left);
}

void ScoreTree::replace(double score, const Entry& entry, const Entry& copy) {
  const Path path = path_to(score, entry);
  for (unsigned height = 0; height <= root_->height; ++height) {
    path[height].node->set(path[height].slot, score, heap_.ref_of(&copy));
    if (path[height].slot > 0) break;
  }
}

std::size_t ScoreTree::compact(std::size_t rank) {
  const Path path = path_to(rank);
  const std::size_t next_rank = rank + path[0].node->size - path[0].slot;
  const unsigned top = root_->height;
  for (unsigned height = 0; height <= top; ++height) {
    ScoreNode*& link = height == top ? root_ : as_branch(*path[height + 1].node).children[path[height + 1].slot].node;
    link = heap_.compact(link, bytes_of_node(height));
  }
  return next_rank;
}

bool ScoreTree::release_some(Budget& budget) {
  if (root_ != nullptr && release_some(root_, budget)) root_ = nullptr;
  return root_ == nullptr;
}

bool ScoreTree::release_some(ScoreNode* node, Budget& budget) {
  for (; node->height > 0 && node->size > 0; --node->size) {
    if (budget.exhausted() || !release_some(as_branch(*node).children[node->size - 1U].node, budget)) return false;
  }
  budget.spend(2);
  free_node(node);
  return true;
}

void ScoreTree::check_invariants() const {
  check_node(*root_);
  std::optional<ScoredMember> previous;
  for_each({0, root_->count()}, ScoreOrder::kAscending, [&](ScoredMember member) {
    FW_CHECK(!previous || *previous < member);
    previous = member;
  });
}

void ScoreTree::check_node(const ScoreNode& node) const {
  FW_CHECK(node.size <= ScoreNode::kSlots && (&node == root_ || node.size >= kFewestSlots));
  if (node.height == 0) return;
  FW_CHECK(node.size >= 2);
  for (unsigned slot = 0; slot < node.size; ++slot) {
    const auto [child, count] = as_branch(node).children[slot];
    FW_CHECK(child->height + 1 == node.height && child->count() == count);
    FW_CHECK(child->scores[0] == node.scores[slot] && child->ref(0) == node.ref(slot));
    check_node(*child);
  }
}

}  // namespace flywheel
