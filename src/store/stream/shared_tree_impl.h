#pragma once

#include "flywheel/base/check.h"
#include "flywheel/store/stream/shared_tree.h"
#include "tree_nodes.h"

namespace flywheel {

// The recursive halves of SharedTree's members.
template <typename Item, typename Key>
struct TreeWalks : TreeNodes<Item, Key> {
  using Nodes = TreeNodes<Item, Key>;
  using Nodes::items;
  using Nodes::links;
  using Visitor = FunctionRef<bool(const Item&)>;

  static bool visit(TreeNode* node, const Key& from, Visitor visitor) {
    if (node->height == 0) {
      const std::span<Item> rest = items(node).subspan(Nodes::count_below(node, from));
      return std::all_of(rest.begin(), rest.end(), visitor);
    }
    for (const auto& link : links(node).subspan(Nodes::child_index(node, from))) {
      if (!visit(link.child, from, visitor)) return false;
    }
    return true;
  }

  static bool visit_backwards(TreeNode* node, const Key& from, Visitor visitor) {
    if (node->height == 0) {
      const std::span<Item> rest = items(node).first(Nodes::count_up_to(items(node), from));
      return std::all_of(rest.rbegin(), rest.rend(), visitor);
    }
    for (std::size_t left = Nodes::count_up_to(links(node), from); left > 0; --left) {
      if (!visit_backwards(links(node)[left - 1].child, from, visitor)) return false;
    }
    return true;
  }

  // Returns the node's new right half, if it had to split.
  static TreeNode* insert(Heap& heap, TreeNode*& node, const Item& item) {
    Nodes::own(heap, node);
    node->totals = node->totals + Nodes::totals_of(item);
    if (node->height == 0) return Nodes::place(heap, node, Nodes::count_up_to(items(node), item.key()), item);
    const std::size_t index = Nodes::child_index(node, item.key());
    auto& link = links(node)[index];
    TreeNode* const right = insert(heap, link.child, item);
    link.first = Nodes::first_key(link.child);
    return right != nullptr ? Nodes::place(heap, node, index + 1, Nodes::link_to(right)) : nullptr;
  }

  static std::size_t index_of(TreeNode* leaf, const Key& key) {
    const std::size_t count = Nodes::count_up_to(items(leaf), key);
    FW_CHECK(count > 0 && items(leaf)[count - 1].key() == key);
    return count - 1;
  }

  static Item erase(Heap& heap, TreeNode*& node, const Key& key) {
    Nodes::own(heap, node);
    const bool is_leaf = node->height == 0;
    const std::size_t index = is_leaf ? index_of(node, key) : Nodes::child_index(node, key);
    const Item item = is_leaf ? items(node)[index] : erase(heap, links(node)[index].child, key);
    node->totals = node->totals - Nodes::totals_of(item);
    if (is_leaf) {
      Nodes::remove(node, index);
    } else {
      Nodes::mend(heap, node, index);
    }
    return item;
  }

  // Returns how the totals changed, modulo 2^64.
  static TreeTotals edit(Heap& heap, TreeNode*& node, const Key& key, FunctionRef<void(Item&)> change) {
    Nodes::own(heap, node);
    TreeTotals difference;
    if (node->height == 0) {
      Item& item = items(node)[index_of(node, key)];
      const TreeTotals before = Nodes::totals_of(item);
      change(item);
      difference = Nodes::totals_of(item) - before;
    } else {
      difference = edit(heap, links(node)[Nodes::child_index(node, key)].child, key, change);
    }
    node->totals = node->totals + difference;
    return difference;
  }

  // Returns the totals of what it dropped.
  static TreeTotals drop_front(Heap& heap, TreeNode*& node, std::size_t count) {
    Nodes::own(heap, node);
    TreeTotals dropped;
    Nodes::with_slots(node, [&](auto slots) {
      Budget budget = Budget::unlimited();
      std::size_t index = 0;
      for (; index < slots.size() && dropped.count + Nodes::totals_of(slots[index]).count <= count; ++index) {
        dropped = dropped + Nodes::totals_of(slots[index]);
        Nodes::release_slot(heap, slots[index], budget);
      }
      Nodes::remove(node, 0, index);
    });
    if (dropped.count < count) {
      dropped = dropped + drop_front(heap, links(node)[0].child, count - dropped.count);
      Nodes::mend(heap, node, 0);
    }
    node->totals = node->totals - dropped;
    return dropped;
  }

  // `skipped` of the node's items lie before `rank`.
  static bool compact(Heap& heap, TreeNode*& node, std::uint64_t skipped, std::uint64_t& rank, Budget& budget,
                      FunctionRef<bool(Item&)> compact_item) {
    if (skipped >= node->totals.count) return true;
    if (node->references == 1) node = heap.compact(node, Nodes::bytes(*node));
    if (node->height == 0) {
      for (Item& item : items(node).subspan(skipped)) {
        if (budget.exhausted() || !compact_item(item)) return false;
        ++rank;
      }
      budget.spend();
      return true;
    }
    for (auto& link : links(node)) {
      if (!compact(heap, link.child, skipped, rank, budget, compact_item)) return false;
      skipped -= std::min<std::uint64_t>(skipped, link.totals().count);
    }
    return true;
  }

  static void check(TreeNode* node) {
    FW_CHECK(node->references > 0 && node->size > 0 && node->size <= node->capacity);
    FW_CHECK(node->totals == Nodes::with_slots(node, [](auto slots) { return Nodes::sum(slots); }));
    if (node->height == 0) return;
    for (const auto& link : links(node)) {
      FW_CHECK(link.child->height + 1 == node->height && link.child->capacity == Nodes::kFanout);
      check(link.child);
      FW_CHECK(link.first == Nodes::first_key(link.child));
    }
  }
};

template <typename Item, typename Key>
const Item& SharedTree<Item, Key>::at(std::size_t rank) const {
  using Walks = TreeWalks<Item, Key>;
  TreeNode* node = root_;
  while (node->height > 0) {
    auto link = Walks::links(node).begin();
    for (; rank >= link->totals().count; ++link) {
      rank -= link->totals().count;
    }
    node = link->child;
  }
  return Walks::items(node)[rank];
}

template <typename Item, typename Key>
const Item& SharedTree<Item, Key>::back() const {
  using Walks = TreeWalks<Item, Key>;
  TreeNode* node = root_;
  while (node->height > 0) {
    node = Walks::links(node).back().child;
  }
  return Walks::items(node).back();
}

template <typename Item, typename Key>
const Item* SharedTree<Item, Key>::floor(const Key& key) const {
  using Walks = TreeWalks<Item, Key>;
  if (empty()) return nullptr;
  TreeNode* node = root_;
  while (node->height > 0) {
    node = Walks::links(node)[Walks::child_index(node, key)].child;
  }
  const std::size_t count = Walks::count_up_to(Walks::items(node), key);
  return count > 0 ? &Walks::items(node)[count - 1] : nullptr;
}

template <typename Item, typename Key>
const Item* SharedTree<Item, Key>::find(const Key& key) const {
  const Item* const item = floor(key);
  return item != nullptr && item->key() == key ? item : nullptr;
}

template <typename Item, typename Key>
void SharedTree<Item, Key>::visit(const Key& from, Visitor visitor) const {
  if (!empty()) TreeWalks<Item, Key>::visit(root_, from, visitor);
}

template <typename Item, typename Key>
void SharedTree<Item, Key>::visit_backwards(const Key& from, Visitor visitor) const {
  if (!empty()) TreeWalks<Item, Key>::visit_backwards(root_, from, visitor);
}

template <typename Item, typename Key>
TreeTotals SharedTree<Item, Key>::totals_before(const Key& key) const {
  using Walks = TreeWalks<Item, Key>;
  TreeTotals before;
  if (empty()) return before;
  TreeNode* node = root_;
  while (node->height > 0) {
    const std::size_t index = Walks::child_index(node, key);
    before = before + Walks::sum(Walks::links(node).first(index));
    node = Walks::links(node)[index].child;
  }
  return before + Walks::sum(Walks::items(node).first(Walks::count_below(node, key)));
}

template <typename Item, typename Key>
TreeTotals SharedTree<Item, Key>::leading_totals(std::size_t weight) const {
  using Walks = TreeWalks<Item, Key>;
  if (totals().weight <= weight) return totals();
  TreeTotals leading;
  const auto take_what_fits = [&](auto slots) {
    std::size_t index = 0;
    for (; leading.weight + Walks::totals_of(slots[index]).weight <= weight; ++index) {
      leading = leading + Walks::totals_of(slots[index]);
    }
    return index;
  };
  TreeNode* node = root_;
  while (node->height > 0) {
    node = Walks::links(node)[take_what_fits(Walks::links(node))].child;
  }
  take_what_fits(Walks::items(node));
  return leading;
}

template <typename Item, typename Key>
void SharedTree<Item, Key>::insert(Heap& heap, const Item& item) {
  using Walks = TreeWalks<Item, Key>;
  if (empty()) root_ = Walks::make(heap, 0, 1);
  TreeNode* const right = Walks::insert(heap, root_, item);
  if (right == nullptr) return;
  TreeNode* const left = std::exchange(root_, Walks::make(heap, root_->height + 1U, 2));
  root_->totals = left->totals + right->totals;
  Walks::place(heap, root_, 0, Walks::link_to(left));
  Walks::place(heap, root_, 1, Walks::link_to(right));
}

template <typename Item, typename Key>
Item SharedTree<Item, Key>::erase(Heap& heap, const Key& key) {
  const Item item = TreeWalks<Item, Key>::erase(heap, root_, key);
  TreeWalks<Item, Key>::mend_root(heap, root_);
  return item;
}

template <typename Item, typename Key>
void SharedTree<Item, Key>::edit(Heap& heap, const Key& key, FunctionRef<void(Item&)> change) {
  TreeWalks<Item, Key>::edit(heap, root_, key, change);
}

template <typename Item, typename Key>
Item& SharedTree<Item, Key>::claim(Heap& heap, const Key& key) {
  Item* claimed = nullptr;
  edit(heap, key, [&](Item& item) { claimed = &item; });
  return *claimed;
}

template <typename Item, typename Key>
void SharedTree<Item, Key>::drop_front(Heap& heap, std::size_t count) {
  FW_CHECK(count <= size());
  if (count == 0) return;
  TreeWalks<Item, Key>::drop_front(heap, root_, count);
  TreeWalks<Item, Key>::mend_root(heap, root_);
}

template <typename Item, typename Key>
bool SharedTree<Item, Key>::release_some(Heap& heap, Budget& budget) {
  if (!empty() && !TreeWalks<Item, Key>::release_node(heap, root_, budget)) return false;
  root_ = nullptr;
  return true;
}

template <typename Item, typename Key>
bool SharedTree<Item, Key>::compact_some(Heap& heap, std::uint64_t& rank, Budget& budget,
                                         FunctionRef<bool(Item&)> compact_item) {
  return empty() || TreeWalks<Item, Key>::compact(heap, root_, rank, rank, budget, compact_item);
}

template <typename Item, typename Key>
void SharedTree<Item, Key>::check_invariants() const {
  if (empty()) return;
  TreeWalks<Item, Key>::check(root_);
  const Item* previous = nullptr;
  visit(front().key(), [&](const Item& item) {
    FW_CHECK(previous == nullptr || previous->key() < item.key());
    previous = &item;
    return true;
  });
}

}  // namespace flywheel
