#include "harness/key_digests.h"

#include <gtest/gtest.h>

namespace flywheel {

KeyDigests::KeyDigests(const Dataset& dataset, ConsumerTimes times) : times_(times) {
  for (unsigned database = 0; database < dataset.count(); ++database) {
    dataset[database].index().for_each([&](const Entry& entry) { save_whole(database, entry); });
  }
}

std::vector<Place> KeyDigests::differences_from(const KeyDigests& other) const {
  std::vector<Place> places;
  for (const auto& [place, digest] : digests_) {
    const auto found = other.digests_.find(place);
    if (found == other.digests_.end() || found->second != digest) places.push_back(place);
  }
  for (const auto& [place, digest] : other.digests_) {
    if (!digests_.contains(place)) places.push_back(place);
  }
  return places;
}

void KeyDigests::save_whole(unsigned database, const Entry& entry) {
  add({database, std::string(entry.name())}, digest_of(entry, times_));
}

ValueSink& KeyDigests::open_heavy(unsigned database, std::string_view key, std::int64_t deadline_ms) {
  EXPECT_FALSE(std::exchange(is_open_, true)) << key << " was opened before " << heavy_place_.second << " was closed";
  heavy_place_ = {database, std::string(key)};
  heavy_value_ = ValueDigest(deadline_ms, times_);
  return heavy_value_;
}

void KeyDigests::close_heavy() {
  EXPECT_TRUE(std::exchange(is_open_, false));
  add(heavy_place_, heavy_value_.result());
}

void KeyDigests::add(const Place& place, const Digest& digest) {
  EXPECT_TRUE(digests_.emplace(place, digest).second) << place.second << " came twice";
}

}  // namespace flywheel
