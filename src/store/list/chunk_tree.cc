#include "chunk_tree.h"

#include <algorithm>
#include <array>
#include <new>
#include <span>

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

constexpr std::size_t kMostChildren = 16;

struct Child {
  ListNode* node = nullptr;
  Extent extent;  // Never empty.
};

}  // namespace

struct ChunkTree::Branch : ListNode {
  std::uint16_t height = 1;  // At 1 the children are chunks.
  std::uint16_t size = 0;
  std::array<Child, kMostChildren> slots;

  std::span<Child> children() { return {slots.data(), size}; }

  // The place of the child that holds `index`, which becomes relative to that child.
  std::size_t descend(std::size_t& index) const {
    std::size_t at = 0;
    for (; index >= slots[at].extent.items; ++at) {
      index -= slots[at].extent.items;
    }
    return at;
  }

  void insert(std::size_t at, const Child& child) {
    std::copy_backward(slots.begin() + at, slots.begin() + size, slots.begin() + size + 1);
    slots[at] = child;
    ++size;
  }

  void erase(std::size_t at) {
    std::copy(slots.begin() + at + 1, slots.begin() + size, slots.begin() + at);
    --size;
  }

  Child as_child() {
    Child whole = {.node = this};
    for (const Child& child : children()) {
      whole.extent += child.extent;
    }
    return whole;
  }
};

namespace {

using Branch = ChunkTree::Branch;

Branch* new_branch(Heap& heap, unsigned height) {
  auto* const branch = new (heap.allocate(sizeof(Branch))) Branch;
  branch->height = static_cast<std::uint16_t>(height);
  return branch;
}

// Gives the right to change the branch at `link`, by copying it if it is shared.
template <typename Node>
Branch& own(Heap& heap, Node*& link) {
  auto* branch = static_cast<Branch*>(link);
  if (branch->is_shared()) {
    --branch->references;
    branch = new (heap.allocate(sizeof(Branch))) Branch(*branch);
    branch->references = 1;
    for (const Child& child : branch->children()) {
      ++child.node->references;
    }
    link = branch;
  }
  return *branch;
}

// Gives up one reference, and returns true when that is done.
bool release_branch(Heap& heap, Branch& branch, Budget& budget) {
  if (branch.is_shared()) {
    --branch.references;
    return true;
  }
  for (; branch.size > 0; --branch.size) {
    if (budget.exhausted()) return false;
    ListNode* const last = branch.children().back().node;
    if (branch.height == 1) {
      Chunk::release(heap, static_cast<Chunk*>(last));
    } else if (!release_branch(heap, *static_cast<Branch*>(last), budget)) {
      return false;
    }
    budget.spend(4);
  }
  heap.free(&branch, sizeof(Branch));
  return true;
}

class PrunedBranch final : public Garbage {
 public:
  PrunedBranch(Heap& heap, Branch& branch) : heap_(heap), branch_(branch) {}

  bool release_some(Budget& budget) override { return release_branch(heap_, branch_, budget); }
  void dispose() override { delete this; }

 private:
  Heap& heap_;
  Branch& branch_;
};

Chunk* take_from(Heap& heap, Branch& branch, std::size_t index) {
  const std::size_t at = branch.descend(index);
  Child& child = branch.slots[at];
  Chunk* const chunk =
      branch.height == 1 ? static_cast<Chunk*>(child.node) : take_from(heap, own(heap, child.node), index);
  child.extent -= chunk->extent();
  if (child.extent.items == 0) {
    if (branch.height > 1) heap.free(child.node, sizeof(Branch));
    branch.erase(at);
  }
  return chunk;
}

// Returns the branch's new right sibling if it had to split. At an edge of the tree the split leaves one side full,
// since that is where a list grows.
Branch* add_child(Heap& heap, Branch& branch, std::size_t at, const Child& child, bool at_edge) {
  if (branch.size < kMostChildren) {
    branch.insert(at, child);
    return nullptr;
  }
  const std::size_t kept = at_edge ? at : kMostChildren / 2;
  Branch* const right = new_branch(heap, branch.height);
  std::ranges::copy(branch.children().subspan(kept), right->slots.begin());
  right->size = static_cast<std::uint16_t>(kMostChildren - kept);
  branch.size = static_cast<std::uint16_t>(kept);
  if (at < kept || kept == 0) {
    branch.insert(at, child);
  } else {
    right->insert(at - kept, child);
  }
  return right;
}

// Returns as add_child() does.
Branch* insert_into(Heap& heap, Branch& branch, std::size_t index, Chunk* chunk, bool at_edge) {
  // The new chunk follows the item before `index`, if there is one.
  const bool is_first = index == 0;
  std::size_t before = is_first ? 0 : index - 1;
  const std::size_t at = is_first ? 0 : branch.descend(before);
  if (branch.height == 1) return add_child(heap, branch, is_first ? 0 : at + 1, {chunk, chunk->extent()}, at_edge);

  Child& child = branch.slots[at];
  child.extent += chunk->extent();
  Branch* const split = insert_into(heap, own(heap, child.node), is_first ? 0 : before + 1, chunk, at_edge);
  if (split == nullptr) return nullptr;
  const Child sibling = split->as_child();
  child.extent -= sibling.extent;
  return add_child(heap, branch, at + 1, sibling, at_edge);
}

Extent prune_from(Store& store, Branch& branch, ListEnd end, std::size_t most) {
  Extent pruned;
  while (branch.size > 0 && pruned.items < most) {
    const std::size_t at = end == ListEnd::kFront ? 0 : branch.size - 1U;
    Child& child = branch.slots[at];
    if (child.extent.items > most - pruned.items) {
      if (branch.height == 1) break;
      const Extent part = prune_from(store, own(store.heap(), child.node), end, most - pruned.items);
      child.extent -= part;
      return pruned += part;
    }
    if (branch.height == 1) {
      Chunk::release(store.heap(), static_cast<Chunk*>(child.node));
    } else {
      store.discard(new PrunedBranch(store.heap(), *static_cast<Branch*>(child.node)));
    }
    pruned += child.extent;
    branch.erase(at);
  }
  return pruned;
}

Extent check_branch(Branch& branch) {
  FW_CHECK(branch.references > 0 && branch.size > 0);
  for (const Child& child : branch.children()) {
    if (branch.height > 1) {
      auto& below = *static_cast<Branch*>(child.node);
      FW_CHECK(below.height + 1 == branch.height && check_branch(below) == child.extent);
      continue;
    }
    const ItemRun run = static_cast<Chunk*>(child.node)->run();
    run.check_invariants();
    FW_CHECK(run.extent == child.extent && run.extent.items > 0);
    FW_CHECK(run.extent.items == 1 || run.extent.bytes <= Chunk::kFullBytes);
  }
  return branch.as_child().extent;
}

}  // namespace

ChunkTree::ChunkTree(const ChunkTree& other) : store_(other.store_), root_(other.root_), size_(other.size_) {
  if (root_ != nullptr) ++root_->references;
}

PlacedRun ChunkTree::locate(std::size_t index) const {
  std::size_t inner = index;
  for (const Branch* branch = root_;;) {
    const ListNode* const node = branch->slots[branch->descend(inner)].node;
    if (branch->height == 1) return {.run = static_cast<const Chunk*>(node)->run(), .first_index = index - inner};
    branch = static_cast<const Branch*>(node);
  }
}

Chunk* ChunkTree::take(std::size_t index) {
  Chunk* const chunk = take_from(store_.heap(), own(store_.heap(), root_), index);
  size_ -= chunk->extent().items;
  shorten();
  return chunk;
}

void ChunkTree::insert(std::size_t index, Chunk* chunk) {
  Heap& heap = store_.heap();
  if (root_ == nullptr) root_ = new_branch(heap, 1);
  if (Branch* const split = insert_into(heap, own(heap, root_), index, chunk, index == 0 || index == size_)) {
    Branch* const top = new_branch(heap, root_->height + 1U);
    top->insert(0, root_->as_child());
    top->insert(1, split->as_child());
    root_ = top;
  }
  size_ += chunk->extent().items;
}

Extent ChunkTree::prune(ListEnd end, std::size_t most) {
  if (root_ == nullptr || most == 0) return {};
  const Extent pruned = prune_from(store_, own(store_.heap(), root_), end, most);
  size_ -= pruned.items;
  shorten();
  return pruned;
}

// Removes a root that has no child, or only one branch.
void ChunkTree::shorten() {
  while (root_ != nullptr && !root_->is_shared() && root_->size <= (root_->height > 1 ? 1 : 0)) {
    Branch* const below = root_->size == 1 ? static_cast<Branch*>(root_->slots[0].node) : nullptr;
    store_.heap().free(root_, sizeof(Branch));
    root_ = below;
  }
}

std::size_t ChunkTree::compact(std::size_t index, Budget& budget) {
  if (root_->is_shared()) return size_;
  Heap& heap = store_.heap();
  root_ = heap.compact(root_, sizeof(Branch));
  std::size_t inner = index;
  for (Branch* branch = root_;;) {
    budget.spend();
    Child& child = branch->slots[branch->descend(inner)];
    const std::size_t next = index - inner + child.extent.items;
    if (child.node->is_shared()) return next;
    if (branch->height == 1) {
      auto* const chunk = static_cast<Chunk*>(child.node);
      if (heap.should_move(chunk)) budget.spend_bytes(chunk->allocated_bytes());
      child.node = heap.compact(chunk, chunk->allocated_bytes());
      return next;
    }
    branch = heap.compact(static_cast<Branch*>(child.node), sizeof(Branch));
    child.node = branch;
  }
}

bool ChunkTree::release_some(Budget& budget) {
  if (root_ != nullptr && !release_branch(store_.heap(), *root_, budget)) return false;
  root_ = nullptr;
  size_ = 0;
  return true;
}

Extent ChunkTree::check_invariants() const {
  const Extent whole = root_ != nullptr ? check_branch(*root_) : Extent();
  FW_CHECK(whole.items == size_);
  return whole;
}

}  // namespace flywheel
