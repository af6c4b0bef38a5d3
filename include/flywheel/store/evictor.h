#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <vector>

#include "flywheel/store/access_tracker.h"
#include "flywheel/store/dataset.h"

namespace flywheel {

// In the order of the `maxmemory-policy` setting's choices.
enum class EvictionPolicy : std::uint8_t {
  kVolatileLru,
  kVolatileLfu,
  kVolatileRandom,
  kVolatileTtl,
  kAllKeysLru,
  kAllKeysLfu,
  kAllKeysRandom,
  kNoEviction,
};

// Chooses the keys to evict, with no list through the entries.
//
// LFU is S3-FIFO (Yang and others, 2023). A new key waits on probation, in a ring of hints, and leaves when its turn
// comes unless it was used meanwhile. The other keys earn credit by use, and a clock hand takes it back one at a time.
// Two filters remember who left by which way. A key that returns skips probation, and moves the ring's share of the
// database towards the side that lost it, as in ARC (Megiddo and Modha, 2003). So when popularity shifts the ring
// grows, and the hand makes room by evicting yesterday's keys.
//
// LRU looks at a batch of keys, and evicts the idlest share of them. The allkeys policies get their candidates from the
// hand, and the volatile ones by sampling the timing wheel.
class Evictor {
 public:
  struct Victim {
    unsigned database;
    const Entry* entry;
  };

  Evictor(Dataset& dataset, AccessTracker& access);

  // `limited` says whether there is a memory limit; without one no probation is kept. LRU and TTL look at about twice
  // `samples` keys for each that they evict.
  void configure(EvictionPolicy policy, bool limited, std::size_t samples);

  // Sets the access bits of a key that was just created.
  void admit(Keyspace& keyspace, KeyHash hash, const Entry& entry) {
    access_.reset(entry);
    if (keeps_probation_) start_probation(keyspace, hash, entry);
  }

  // Nothing if the policy has no key to offer. The caller erases the victim.
  std::optional<Victim> choose();

 private:
  struct Candidate {
    unsigned database;
    const Entry* entry;
    std::uint64_t rank;  // The greatest goes first.
  };

  struct Pick {
    unsigned database;
    KeyHash hint;
    unsigned access;  // A key that was used since is spared.
  };

  // Keys that were evicted lately: tags by order, where a newer one overwrites an older.
  class Ghosts {
   public:
    explicit Ghosts(Store& store) : tags_(&store.structures()) {}

    // Starts afresh if it is not within a factor of two of `capacity`.
    void add(KeyHash hash, std::size_t capacity);
    bool take(KeyHash hash);
    void clear() { tags_ = decltype(tags_)(tags_.get_allocator()); }

   private:
    std::uint8_t& tag_at(KeyHash hash);

    std::pmr::vector<std::uint8_t> tags_;
  };

  bool volatile_only() const { return policy_ <= EvictionPolicy::kVolatileTtl; }
  std::size_t eligible(const Keyspace& keyspace) const;
  bool is_eligible(const Entry& entry) const { return entry.has_deadline() || !volatile_only(); }
  std::optional<unsigned> draw_database(FunctionRef<std::size_t(Keyspace&)> weight);
  const Entry* sample_with_deadline(unsigned database, bool earliest);
  void gather(unsigned database);

  Victim choose_random(unsigned database);
  Victim choose_by_ttl();
  Victim choose_by_recency();
  Victim choose_by_frequency();
  void pick_idlest();

  void start_probation(Keyspace& keyspace, KeyHash hash, const Entry& entry);
  const Entry* end_probation(Keyspace& keyspace);
  std::optional<Victim> choose_from_probation();
  std::optional<Victim> take_pick();
  Victim choose_by_hand();

  Dataset& dataset_;
  AccessTracker& access_;
  EvictionPolicy policy_ = EvictionPolicy::kNoEviction;
  bool keeps_probation_ = false;
  std::size_t samples_ = 5;
  std::vector<Candidate> candidates_;  // Scratch for one choice.
  std::vector<Pick> picks_;            // Chosen but not yet handed out, the best last.
  double probation_share_ = 0.1;
  Ghosts left_on_probation_;
  Ghosts left_by_hand_;
};

}  // namespace flywheel
