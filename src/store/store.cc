#include "flywheel/store/store.h"

namespace flywheel {

Store::Store(std::uint64_t seed) : random_(seed) {}

Store::~Store() {
  Budget budget = Budget::unlimited();
  reclaim(budget);
}

void Store::discard(Garbage* garbage) { garbage_.push_back(garbage); }

bool Store::reclaim(Budget& budget) {
  while (!garbage_.empty()) {
    Garbage* const garbage = garbage_.front();
    if (budget.exhausted() || !garbage->release_some(budget)) return false;
    garbage_.pop_front();
    garbage->dispose();
    ++garbage_freed_;
  }
  return true;
}

}  // namespace flywheel
