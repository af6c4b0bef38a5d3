#pragma once

#include <cstdint>
#include <deque>
#include <functional>

#include "flywheel/store/dataset.h"

namespace flywheel {

// Runs rounds of compaction: the heap picks sparse slabs, and a walk over all data moves what lives in them. The walk
// reads buckets and span records, and touches little else but the entries that it moves.
class Compactor {
 public:
  explicit Compactor(Dataset& dataset) : dataset_(dataset) {}

  // For what lives in the heap outside the dataset; as Collection::compact_some().
  using Extra = std::function<bool(std::uint64_t& cursor, Budget& budget)>;
  void set_extra(Extra extra) { extra_ = std::move(extra); }

  bool running() const { return step_ != Step::kIdle; }
  void start();
  // Returns true when no round is running any more.
  bool advance(Budget& budget);

 private:
  enum class Step : std::uint8_t { kIdle, kChoosing, kKeys, kDeadlines, kAlarms, kExtra, kStopping };

  bool advance_step(Budget& budget);
  bool compact_keys(Keyspace& keyspace, Budget& budget);

  Dataset& dataset_;
  Extra extra_;
  Step step_ = Step::kIdle;
  unsigned database_ = 0;
  std::uint64_t cursor_ = 0;
  std::deque<CollectionRef> heavy_;
  std::uint64_t heavy_cursor_ = 0;
};

}  // namespace flywheel
