#include "big_list.h"

#include <utility>

#include "flywheel/base/check.h"

namespace flywheel {
namespace {

// Items lie side by side, so several cost as much as one cache miss.
std::size_t weight_of(const Extent& extent) { return 1 + extent.bytes / 256 + extent.items / 8; }

}  // namespace

std::size_t BigList::weight() const { return weight_of(items_.extent()); }

void BigList::write_to(ValueSink& sink) const {
  sink.begin(kType, items_.extent().items, false);
  for (std::size_t index = 0; index < items_.extent().items;) {
    const ItemRun run = items_.locate(index).run;
    run.write_to(sink);
    index += run.extent.items;
  }
}

void BigList::freeze() {
  FW_CHECK(frozen_ == nullptr);
  frozen_ = std::make_unique<Frozen>(items_);
}

bool BigList::save_some(ValueSink& sink, Budget& budget) {
  ChunkDeque& unsaved = frozen_->unsaved;
  if (!std::exchange(frozen_->begun, true)) sink.begin(kType, unsaved.extent().items, false);
  while (unsaved.extent().items > 0) {
    if (budget.exhausted()) return false;
    const ItemRun run = unsaved.locate(0).run;
    run.write_to(sink);
    budget.spend(weight_of(run.extent));
    unsaved.drop(ListEnd::kFront, run.extent.items);
  }
  frozen_.reset();
  return true;
}

bool BigList::release_some(Budget& budget) {
  FW_CHECK(frozen_ == nullptr);  // A snapshot holds the collection until it is saved.
  return items_.release_some(budget);
}

}  // namespace flywheel
