#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <memory_resource>

#include "flywheel/base/budget.h"
#include "flywheel/base/random.h"
#include "flywheel/store/heap.h"
#include "flywheel/store/key_hash.h"

namespace flywheel {

// Something that may be too big to free in one turn.
class Garbage {
 public:
  virtual ~Garbage() = default;

  // Frees a part, and returns true once only the destructor's small share is left. After the first call, nothing but
  // release_some() and dispose() may be called.
  virtual bool release_some(Budget& budget) = 0;
  // Destroys the object and frees its own storage.
  virtual void dispose() = 0;
};

// What every structure of one server shares. It outlives them all.
class Store {
 public:
  // `seed` decides the hash secret and every random choice.
  explicit Store(std::uint64_t seed);
  ~Store();

  Heap& heap() { return heap_; }
  const Heap& heap() const { return heap_; }
  const Hasher& hasher() const { return hasher_; }
  Random& random() { return random_; }

  // For the containers inside data structures. Compaction cannot move these, so keep them few or big.
  Account& structures() { return structures_; }
  // For the blocks of long strings.
  Account& blobs() { return blobs_; }

  // Unix time. The engine advances it between commands, never within one.
  std::int64_t now_ms() const { return now_ms_; }
  void set_now_ms(std::int64_t now_ms) { now_ms_ = now_ms; }

  // Takes ownership, and frees it over the next turns.
  void discard(Garbage* garbage);
  // Returns true when no garbage is left.
  bool reclaim(Budget& budget);
  std::size_t garbage_pending() const { return garbage_.size(); }
  // Garbage is freed in order, so what is pending now is gone when this has grown by garbage_pending().
  std::uint64_t garbage_freed() const { return garbage_freed_; }

 private:
  Heap heap_;
  Random random_;
  Hasher hasher_{random_};
  Account structures_{heap_};
  Account blobs_{heap_, Heap::Pool::kMovable};
  std::int64_t now_ms_ = 0;
  std::pmr::deque<Garbage*> garbage_{&structures_};
  std::uint64_t garbage_freed_ = 0;
};

}  // namespace flywheel
