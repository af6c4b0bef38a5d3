#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "flywheel/store/digest.h"

namespace flywheel {

// A database's number, and a key in it.
using Place = std::pair<unsigned, std::string>;

// The digest of each key apart, so that a test can name those that differ. It fails the running test if keys arrive
// against the rules of SnapshotSink.
class KeyDigests final : public SnapshotSink {
 public:
  explicit KeyDigests(ConsumerTimes times) : times_(times) {}
  // Of all that is stored now.
  KeyDigests(const Dataset& dataset, ConsumerTimes times);

  std::size_t size() const { return digests_.size(); }
  // The keys that one side lacks, or has with another value or deadline.
  std::vector<Place> differences_from(const KeyDigests& other) const;
  // The heavy collection that is being written; null if none is.
  const Place* open_place() const { return is_open_ ? &heavy_place_ : nullptr; }

  void save_whole(unsigned database, const Entry& entry) override;
  ValueSink& open_heavy(unsigned database, std::string_view key, std::int64_t deadline_ms) override;
  void close_heavy() override;

 private:
  void add(const Place& place, const Digest& digest);

  ConsumerTimes times_;
  std::map<Place, Digest> digests_;
  Place heavy_place_;
  ValueDigest heavy_value_{kNoDeadline};
  bool is_open_ = false;
};

}  // namespace flywheel
