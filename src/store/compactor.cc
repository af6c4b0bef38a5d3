#include "flywheel/store/compactor.h"

namespace flywheel {

void Compactor::start() {
  if (!running()) step_ = Step::kChoosing;
}

bool Compactor::advance(Budget& budget) {
  while (running()) {
    if (budget.exhausted() || !advance_step(budget)) return false;
    budget.spend();
    cursor_ = 0;
    if (step_ == Step::kStopping) {
      step_ = Step::kIdle;
    } else if (step_ == Step::kExtra) {
      step_ = Step::kStopping;
    } else if (step_ == Step::kKeys || step_ == Step::kDeadlines) {
      step_ = step_ == Step::kKeys ? Step::kDeadlines : Step::kAlarms;
    } else {
      database_ = step_ == Step::kChoosing ? 0 : database_ + 1;
      const bool done = database_ == dataset_.count() || dataset_.store().heap().draining_slabs() == 0;
      step_ = done ? Step::kExtra : Step::kKeys;
    }
  }
  return true;
}

bool Compactor::advance_step(Budget& budget) {
  switch (step_) {
    case Step::kChoosing:
      return dataset_.store().heap().choose_slabs_to_drain(budget);
    case Step::kKeys:
      return compact_keys(dataset_[database_], budget);
    case Step::kDeadlines:
      return dataset_[database_].deadlines().compact_some(cursor_, budget);
    case Step::kAlarms:
      return dataset_[database_].alarms().compact_some(cursor_, budget);
    case Step::kExtra:
      return !extra_ || dataset_.store().heap().draining_slabs() == 0 || extra_(cursor_, budget);
    case Step::kStopping:
      return dataset_.store().heap().stop_draining(budget);
    case Step::kIdle:
      break;
  }
  return true;
}

bool Compactor::compact_keys(Keyspace& keyspace, Budget& budget) {
  while (!budget.exhausted()) {
    if (!heavy_.empty()) {
      if (!heavy_.front()->compact_some(heavy_cursor_, budget)) return false;
      heavy_.pop_front();
      heavy_cursor_ = 0;
    } else if (cursor_ < KeyIndex::kEnd) {
      cursor_ =
          keyspace.compact_keys(cursor_, budget, [&](CollectionRef heavy) { heavy_.push_back(std::move(heavy)); });
    } else {
      return true;
    }
  }
  return false;
}

}  // namespace flywheel
