#pragma once

#include "flywheel/store/store.h"

namespace flywheel {

// Owns a SharedTree, or an item of one, while the store frees it in slices.
template <typename Owner>
class Remains final : public Garbage {
 public:
  static void discard(Store& store, const Owner& owner) { store.discard(new Remains(store.heap(), owner)); }

  bool release_some(Budget& budget) override { return owner_.release_some(heap_, budget); }
  void dispose() override { delete this; }

 private:
  Remains(Heap& heap, const Owner& owner) : heap_(heap), owner_(owner) {}

  Heap& heap_;
  Owner owner_;
};

}  // namespace flywheel
