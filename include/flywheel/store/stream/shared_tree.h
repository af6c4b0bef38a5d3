#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "flywheel/base/budget.h"
#include "flywheel/base/function_ref.h"
#include "flywheel/store/heap.h"

namespace flywheel {

// Sums over the items of a tree. `weight` and `bytes` are whatever the items say; without totals() they are zero.
struct TreeTotals {
  std::size_t count = 0;
  std::size_t weight = 0;
  std::size_t bytes = 0;

  TreeTotals operator+(const TreeTotals& other) const {
    return {count + other.count, weight + other.weight, bytes + other.bytes};
  }
  TreeTotals operator-(const TreeTotals& other) const {
    return {count - other.count, weight - other.weight, bytes - other.bytes};
  }
  bool operator==(const TreeTotals&) const = default;
};

// The head of a node. Its slots follow it.
struct TreeNode {
  std::uint32_t references;
  std::uint16_t size;
  std::uint8_t capacity;
  std::uint8_t height;  // 0 for a leaf.
  TreeTotals totals;
};

// A B+ tree whose nodes are counted references, so a second owner costs O(1). A change copies the shared nodes on its
// path, and leaves the other owners' view as it was.
//
//   branch   TreeNode | (first key below, child) ...
//   leaf     TreeNode | Item ...
//
// Ownership is explicit, because freeing is sliced. A SharedTree is a plain pointer: a copy becomes an owner by
// retain(), and every owner ends with release_some(). An Item is trivially copyable and has key(). One that owns
// something has retain() and release_some() too, and one with a weight has totals().
//
// Invariants, verified by check_invariants():
//  1. No node is empty, and only the root may have room for fewer than kFanout slots.
//  2. A branch holds each child's exact first key, so a key may be a view of something that its item owns.
//  3. A node's totals are the sum over the items below it.
//
// The members are defined in src/store/stream/shared_tree_impl.h. Items are lent until the next change.
template <typename Item, typename Key>
class SharedTree {
 public:
  static constexpr std::size_t kFanout = 32;

  // Returns whether to go on. It must not change the tree.
  using Visitor = FunctionRef<bool(const Item&)>;

  bool empty() const { return root_ == nullptr; }
  TreeTotals totals() const { return empty() ? TreeTotals{} : root_->totals; }
  std::size_t size() const { return totals().count; }
  // An estimate, which takes the leaves to be as full as ascending inserts leave them.
  std::size_t memory_bytes() const {
    return empty() ? 0 : sizeof(TreeNode) + size() * sizeof(Item) * 5 / 4 + totals().bytes;
  }

  // These three require that there is such an item.
  const Item& at(std::size_t rank) const;
  const Item& front() const { return at(0); }
  const Item& back() const;
  const Item* find(const Key& key) const;
  // The last item whose key is at most `key`, or null.
  const Item* floor(const Key& key) const;
  // From the first key that is at least `from`; backwards, from the last that is at most `from`.
  void visit(const Key& from, Visitor visitor) const;
  void visit_backwards(const Key& from, Visitor visitor) const;

  // Of the items whose keys are below `key`.
  TreeTotals totals_before(const Key& key) const;
  // Of as many leading items as weigh at most `weight` together.
  TreeTotals leading_totals(std::size_t weight) const;

  // Takes over what the item owns. Requires that its key is absent.
  void insert(Heap& heap, const Item& item);
  // These three require that the key is present. erase() hands over what the item owns. The other two must leave the
  // key as it is, and only edit() may change the item's totals.
  Item erase(Heap& heap, const Key& key);
  void edit(Heap& heap, const Key& key, FunctionRef<void(Item&)> change);
  Item& claim(Heap& heap, const Key& key);
  // Logarithmic if another owner holds the dropped items too; otherwise it frees them all at once.
  void drop_front(Heap& heap, std::size_t count);

  void retain() const {
    if (!empty()) ++root_->references;
  }
  // As in Garbage.
  bool release_some(Heap& heap, Budget& budget);
  // Moves the nodes that have one owner, from the item of this rank on, and advances `rank` past each item for which
  // `compact_item` returns true. That item may be shared, so nothing but addresses may change.
  bool compact_some(Heap& heap, std::uint64_t& rank, Budget& budget, FunctionRef<bool(Item&)> compact_item);

  // O(size()); for tests.
  void check_invariants() const;

 private:
  TreeNode* root_ = nullptr;
};

}  // namespace flywheel
