#pragma once

#include <memory>

#include "chunk_deque.h"
#include "flywheel/store/collection.h"

namespace flywheel {

// A list that has outgrown its entry. Freezing it takes a copy of the deque, which shares every chunk; saving consumes
// that copy from the front. So an old version is kept only of a chunk that changes before it is written.
class BigList final : public Collection {
 public:
  static constexpr Type kType = Type::kList;

  BigList(Store& store, const ItemRun& items) : Collection(store), items_(store, items) {}
  BigList(Store& store, const ChunkDeque& items) : Collection(store), items_(items) {}

  ChunkDeque& items() { return items_; }
  const ChunkDeque& items() const { return items_; }

  Type type() const override { return kType; }
  std::string_view encoding() const override { return "quicklist"; }
  std::size_t weight() const override;
  std::size_t memory_bytes() const override { return sizeof(*this) + items_.memory_bytes(); }
  CollectionRef clone() const override { return make_collection<BigList>(store(), items_); }
  void write_to(ValueSink& sink) const override;
  void freeze() override;
  bool save_some(ValueSink& sink, Budget& budget) override;
  bool compact_some(std::uint64_t& cursor, Budget& budget) override { return items_.compact_some(cursor, budget); }
  bool release_some(Budget& budget) override;

 private:
  struct Frozen {
    explicit Frozen(const ChunkDeque& items) : unsaved(items) {}

    ChunkDeque unsaved;
    bool begun = false;
  };

  ChunkDeque items_;
  std::unique_ptr<Frozen> frozen_;
};

}  // namespace flywheel
