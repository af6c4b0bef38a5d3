#include "flywheel/store/evictor.h"

#include <algorithm>
#include <limits>

namespace flywheel {
namespace {

constexpr double kLeastProbationShare = 0.02;
constexpr double kMostProbationShare = 0.5;
// By how many keys one that returns moves the share; chosen by simulating steady, shifting and drifting traces.
constexpr double kProbationGrowth = 2;
constexpr double kProbationShrinkage = 4;
// A ring is let grow a little past its share, so that it is eviction that empties it once memory is full.
constexpr double kProbationSlack = 0.025;
constexpr std::size_t kProbationLookAhead = 4;

constexpr std::size_t kPicksPerBatch = 8;
// Bounds on one choice, for when every key met is in use.
constexpr std::size_t kMostProbationsEnded = 256;
constexpr std::size_t kMostCandidates = 512;

std::size_t share_of(const Keyspace& keyspace, double share) {
  return static_cast<std::size_t>(static_cast<double>(keyspace.size()) * share);
}

}  // namespace

Evictor::Evictor(Dataset& dataset, AccessTracker& access)
    : dataset_(dataset), access_(access), left_on_probation_(dataset.store()), left_by_hand_(dataset.store()) {}

void Evictor::configure(EvictionPolicy policy, bool limited, std::size_t samples) {
  const bool by_frequency = policy == EvictionPolicy::kAllKeysLfu || policy == EvictionPolicy::kVolatileLfu;
  access_.set_mode(by_frequency ? AccessTracker::Mode::kFrequency : AccessTracker::Mode::kRecency);
  policy_ = policy;
  keeps_probation_ = by_frequency && limited;
  samples_ = samples;
  picks_.clear();
  if (keeps_probation_) return;
  left_on_probation_.clear();
  left_by_hand_.clear();
  if (by_frequency) return;
  for (Keyspace* keyspace : dataset_.all()) {
    keyspace->eviction().probation.clear();
  }
}

std::size_t Evictor::eligible(const Keyspace& keyspace) const {
  return volatile_only() ? keyspace.size_with_deadline() : keyspace.size();
}

std::optional<unsigned> Evictor::draw_database(FunctionRef<std::size_t(Keyspace&)> weight) {
  std::optional<unsigned> drawn;
  std::size_t total = 0;
  for (unsigned database = 0; database < dataset_.count(); ++database) {
    const std::size_t own = weight(dataset_[database]);
    total += own;
    if (own > 0 && dataset_.store().random().below(total) < own) drawn = database;
  }
  return drawn;
}

std::optional<Evictor::Victim> Evictor::choose() {
  if (policy_ == EvictionPolicy::kNoEviction) return std::nullopt;
  const std::optional<unsigned> database = draw_database([this](Keyspace& keyspace) { return eligible(keyspace); });
  if (!database) return std::nullopt;
  switch (policy_) {
    case EvictionPolicy::kVolatileTtl:
      return choose_by_ttl();
    case EvictionPolicy::kVolatileLru:
    case EvictionPolicy::kAllKeysLru:
      return choose_by_recency();
    case EvictionPolicy::kVolatileLfu:
    case EvictionPolicy::kAllKeysLfu:
      return choose_by_frequency();
    default:
      return choose_random(*database);
  }
}

// Each failed try mends a hint for good, so the tries are paid for by the writes that made them necessary.
const Entry* Evictor::sample_with_deadline(unsigned database, bool earliest) {
  const Entry* entry = nullptr;
  while (entry == nullptr) {
    entry = dataset_[database].sample_with_deadline(earliest);
  }
  return entry;
}

// Adds a few candidates from a database that has some.
void Evictor::gather(unsigned database) {
  const std::size_t before = candidates_.size();
  const auto add = [&](const Entry& entry) {
    candidates_.push_back({.database = database, .entry = &entry, .rank = 0});
  };
  Keyspace& keyspace = dataset_[database];
  std::uint64_t& hand = keyspace.eviction().hand;
  while (candidates_.size() < before + 4) {
    if (volatile_only()) {
      add(*sample_with_deadline(database, false));
    } else {
      hand = keyspace.index().collect_bucket(hand, add) % KeyIndex::kEnd;
    }
  }
}

Evictor::Victim Evictor::choose_random(unsigned database) {
  return {database,
          volatile_only() ? sample_with_deadline(database, false) : dataset_[database].index().random_entry()};
}

Evictor::Victim Evictor::choose_by_ttl() {
  Victim earliest = {0, nullptr};
  for (unsigned database = 0; database < dataset_.count(); ++database) {
    const std::size_t tries = std::min(2 * samples_, 2 * dataset_[database].size_with_deadline());
    for (std::size_t tried = 0; tried < tries; ++tried) {
      const Entry* const entry = sample_with_deadline(database, true);
      if (earliest.entry == nullptr || entry->deadline_ms() < earliest.entry->deadline_ms())
        earliest = {database, entry};
    }
  }
  return earliest;
}

std::optional<Evictor::Victim> Evictor::take_pick() {
  while (!picks_.empty()) {
    const Pick pick = picks_.back();
    picks_.pop_back();
    const Entry* const entry = dataset_[pick.database].find_by_hint(
        pick.hint, [&](const Entry& candidate) { return candidate.access() == pick.access && is_eligible(candidate); });
    if (entry != nullptr) return Victim{pick.database, entry};
  }
  return std::nullopt;
}

Evictor::Victim Evictor::choose_by_recency() {
  while (true) {
    if (const std::optional<Victim> victim = take_pick()) return *victim;
    pick_idlest();
  }
}

void Evictor::pick_idlest() {
  std::size_t total = 0;
  for (const Keyspace* keyspace : dataset_.all()) {
    total += eligible(*keyspace);
  }
  const std::size_t picks = std::clamp<std::size_t>(total / (8 * samples_), 1, kPicksPerBatch);
  candidates_.clear();
  while (candidates_.size() < picks * 2 * samples_) {
    gather(*draw_database([this](Keyspace& keyspace) { return eligible(keyspace); }));
  }
  for (Candidate& candidate : candidates_) {
    candidate.rank = access_.idle_seconds(*candidate.entry) * 2 + (AccessTracker::referenced(*candidate.entry) ? 0 : 1);
  }
  for (const Candidate& candidate : candidates_) {
    // A key that was used in this very second keeps its mark: nothing else tells it from those merely created in it.
    if (candidate.rank > 1) AccessTracker::clear_referenced(*candidate.entry);
  }
  const auto picks_end = candidates_.begin() + static_cast<std::ptrdiff_t>(picks);
  std::ranges::partial_sort(candidates_, picks_end, std::greater(), &Candidate::rank);
  for (auto at = std::make_reverse_iterator(picks_end); at != candidates_.rend(); ++at) {
    picks_.push_back({at->database, dataset_.store().hasher().key(at->entry->name()).hash, at->entry->access()});
  }
}

Evictor::Victim Evictor::choose_by_frequency() {
  if (const std::optional<Victim> victim = choose_from_probation()) return *victim;
  const Victim victim = choose_by_hand();
  left_by_hand_.add(dataset_.store().hasher().key(victim.entry->name()).hash, dataset_.key_count() / 2 + 1);
  return victim;
}

Evictor::Victim Evictor::choose_by_hand() {
  Victim least_used = {0, nullptr};
  const auto worth = [](const Entry& entry) {
    return AccessTracker::credit(entry) * 2 + (AccessTracker::on_probation(entry) ? 1 : 0);
  };
  for (std::size_t seen = 0; seen < kMostCandidates; seen += candidates_.size()) {
    if (const std::optional<Victim> victim = take_pick()) return *victim;
    candidates_.clear();
    gather(*draw_database([this](Keyspace& keyspace) { return eligible(keyspace); }));
    for (const Candidate& candidate : candidates_) {
      const Entry& entry = *candidate.entry;
      if (worth(entry) == 0) {
        picks_.push_back({candidate.database, dataset_.store().hasher().key(entry.name()).hash, entry.access()});
      } else if (!AccessTracker::on_probation(entry)) {
        AccessTracker::take_credit(entry);
      }
      if (least_used.entry == nullptr || worth(entry) < worth(*least_used.entry))
        least_used = {candidate.database, &entry};
    }
  }
  return least_used;
}

void Evictor::start_probation(Keyspace& keyspace, KeyHash hash, const Entry& entry) {
  if (const bool too_short = left_on_probation_.take(hash); too_short || left_by_hand_.take(hash)) {
    const double step =
        (too_short ? kProbationGrowth : -kProbationShrinkage) / static_cast<double>(dataset_.key_count());
    probation_share_ = std::clamp(probation_share_ + step, kLeastProbationShare, kMostProbationShare);
    access_.touch(entry);  // The hand may be just behind it.
    return;
  }
  auto& probation = keyspace.eviction().probation;
  // Two at a time, so that the ring also follows a database that shrinks.
  for (int ended = 0; ended < 2 && probation.size() > share_of(keyspace, probation_share_ + kProbationSlack); ++ended) {
    end_probation(keyspace);
  }
  AccessTracker::set_probation(entry, true);
  probation.push_back(hash);
}

// Takes the oldest key off probation, and returns it if it still exists.
const Entry* Evictor::end_probation(Keyspace& keyspace) {
  auto& probation = keyspace.eviction().probation;
  const KeyHash hint = probation.front();
  probation.pop_front();
  if (probation.size() > 2 * kProbationLookAhead) {
    const KeyHash soon = probation[kProbationLookAhead];
    const KeyHash later = probation[2 * kProbationLookAhead];
    prefetch_bucket(keyspace.index().table_of(later).home_bucket(later));
    if (const Entry* const entry = keyspace.index().table_of(soon).likely_entry(soon)) prefetch_entry(entry);
  }
  const Entry* const entry =
      keyspace.find_by_hint(hint, [](const Entry& key) { return AccessTracker::on_probation(key); });
  if (entry != nullptr) AccessTracker::set_probation(*entry, false);
  return entry;
}

std::optional<Evictor::Victim> Evictor::choose_from_probation() {
  const auto excess = [this](Keyspace& keyspace) {
    const std::size_t waiting = keyspace.eviction().probation.size();
    return waiting - std::min(waiting, share_of(keyspace, probation_share_));
  };
  for (std::size_t ended = 0; ended < kMostProbationsEnded; ++ended) {
    const std::optional<unsigned> database = draw_database(excess);
    if (!database) break;
    const KeyHash hint = dataset_[*database].eviction().probation.front();
    const Entry* const entry = end_probation(dataset_[*database]);
    if (entry == nullptr || AccessTracker::credit(*entry) > 0 || !is_eligible(*entry)) continue;
    left_on_probation_.add(hint, dataset_.key_count());
    return Victim{*database, entry};
  }
  return std::nullopt;
}

void Evictor::Ghosts::add(KeyHash hash, std::size_t capacity) {
  if (tags_.size() <= capacity / 2 || tags_.size() > capacity * 2) {
    tags_ = decltype(tags_)(capacity, tags_.get_allocator());
  }
  tag_at(hash) = hash.tag();
}

bool Evictor::Ghosts::take(KeyHash hash) {
  if (tags_.empty() || tag_at(hash) != hash.tag()) return false;
  tag_at(hash) = 0;
  return true;
}

std::uint8_t& Evictor::Ghosts::tag_at(KeyHash hash) {
  return tags_[static_cast<std::size_t>((static_cast<__uint128_t>(hash.order()) * tags_.size()) >> 32)];
}

}  // namespace flywheel
