#include "flywheel/store/collection.h"

namespace flywheel {

void Collection::dispose() {
  Account& memory = store_.structures();
  const std::size_t bytes = object_bytes_;
  void* const address = dynamic_cast<void*>(this);
  this->~Collection();
  memory.deallocate(address, bytes, alignof(Collection));
}

CollectionRef::~CollectionRef() {
  if (collection_ == nullptr || --collection_->references_ > 0) return;
  if (collection_->weight() > Collection::kLightWeight) {
    collection_->store().discard(collection_);
    return;
  }
  Budget budget = Budget::unlimited();
  collection_->release_some(budget);
  collection_->dispose();
}

}  // namespace flywheel
