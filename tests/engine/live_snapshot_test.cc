// A snapshot is the data of its first instant, whatever clients and background work do while it is walked.

#include <gtest/gtest.h>

#include "flywheel/engine/feed.h"
#include "harness/long_form.h"
#include "harness/workload.h"

namespace flywheel {
namespace {

// Takes snapshots of a server under a workload, and notes in `seen` what happened while one was running.
class Photographer final : private FeedListener {
 public:
  Photographer(std::uint64_t seed, WorkloadCoverage& coverage, std::set<std::string>& seen)
      : server_(seed, Workload::encoding_flags(seed)),
        workload_(server_, seed + 1000, coverage),
        random_(seed),
        seen_(seen),
        keys_(server_.engine().feed().add(*this, Feed::Topic::kKeys)) {}

  int steps() const { return steps_; }

  // Often none, so that one snapshot follows straight on another.
  void rest() {
    for (std::uint64_t left = random_.one_in(2) ? 0 : random_.below(200); left > 0; --left) {
      step();
    }
  }

  void take_whole() {
    const KeyDigests expected(server_.dataset(), ConsumerTimes::kCovered);
    start();
    while (server_.dataset().snapshot_running()) {
      step();
    }
    keys_.set(false);
    EXPECT_EQ(taken_.open_place(), nullptr);
    const std::vector<Place> places = expected.differences_from(taken_);
    ASSERT_TRUE(places.empty()) << "at step " << steps_ << ", " << places.size() << " keys differ, such as "
                                << places[0].second << " in db " << places[0].first
                                << workload_.history_of(places[0].second);
    if (std::exchange(was_aborted_, false)) seen_.insert("a snapshot after an aborted one");
  }

  void take_aborted() {
    start();
    while (server_.dataset().snapshot_running() && !random_.one_in(30)) {
      step();
    }
    keys_.set(false);
    was_aborted_ = server_.dataset().snapshot_running();
    if (taken_.open_place() != nullptr) seen_.insert("an abort within a collection");
    server_.dataset().abort_snapshot();
    const std::size_t keys_taken = taken_.size();
    while (server_.dataset().snapshot_running()) {
      step();
    }
    EXPECT_EQ(taken_.size(), keys_taken) << "keys arrived after the abort";
  }

 private:
  void start() {
    taken_ = KeyDigests(ConsumerTimes::kCovered);
    slice_units_ = std::uint64_t{8} << random_.below(6);
    server_.dataset().start_snapshot(taken_);
    keys_.set(true);
  }

  void step() {
    ++steps_;
    workload_.favour(server_.dataset().snapshot_running() ? taken_.open_place() : nullptr);
    workload_.step();
    // The walk lingers in the lists, which it would otherwise pass in a slice or two.
    const bool lingers = taken_.open_place() != nullptr && taken_.open_place()->second.starts_with("list");
    if (!lingers || random_.one_in(12)) {
      server_.work(SlicedServer::Job::kSnapshot, static_cast<std::int64_t>(1 + random_.below(slice_units_)));
    }
    if (taken_.open_place() != nullptr && server_.engine().store().heap().draining_slabs() > 0) {
      seen_.insert("compaction");
    }
  }

  void on_key(const KeyEvent& event) override {
    const Place* const open = taken_.open_place();
    const bool is_open = open != nullptr && open->first == event.database && open->second == event.key.name;
    seen_.insert(std::string(event.event.name) + (is_open ? " of the open collection" : ""));
  }
  void on_flush(unsigned /*first*/, unsigned /*count*/) override { seen_.insert("flush"); }
  void on_swap(unsigned /*first*/, unsigned /*second*/) override { seen_.insert("swap"); }

  KeyDigests taken_{ConsumerTimes::kCovered};
  SlicedServer server_;
  Workload workload_;
  Random random_;
  std::set<std::string>& seen_;
  Feed::Switch keys_;
  std::uint64_t slice_units_ = 1;
  int steps_ = 0;
  bool was_aborted_ = false;
};

TEST(LiveSnapshot, EqualsTheDataOfItsFirstInstant) {
  constexpr int kSteps = 6000;
  WorkloadCoverage coverage;
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < (long_form() ? 70 : 6); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Photographer photographer(seed, coverage, seen);
    for (int round = 0; photographer.steps() < kSteps; ++round) {
      photographer.rest();
      if (round % 3 == 2) photographer.take_aborted();
      photographer.take_whole();
      ASSERT_FALSE(HasFailure());
    }
  }
  coverage.expect_complete();
  for (const char* event : {"expired", "evicted", "rename_from", "move_from", "copy_to", "flush", "swap", "compaction",
                            "an abort within a collection", "a snapshot after an aborted one"}) {
    EXPECT_TRUE(seen.contains(event)) << "never during a snapshot: " << event;
  }
  for (const std::string event : {"hset", "hdel", "hexpire", "hexpired", "lpush", "rpop", "lset", "linsert", "sadd",
                                  "srem", "zadd", "zrem", "xadd", "xdel", "xtrim", "del", "rename_from"}) {
    EXPECT_TRUE(seen.contains(event + " of the open collection")) << "never in a half-written collection: " << event;
  }
}

}  // namespace
}  // namespace flywheel
