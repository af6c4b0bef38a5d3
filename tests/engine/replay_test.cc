// The change feed's effects, replayed on another server, give the same data.

#include <gtest/gtest.h>

#include "flywheel/engine/feed.h"
#include "flywheel/engine/session.h"
#include "harness/long_form.h"
#include "harness/workload.h"

namespace flywheel {
namespace {

constexpr std::int64_t kYearUs = std::int64_t{365} * 24 * 3600 * 1'000'000;

// Follows a primary, with another clock, another order in its tables, and maybe other encodings.
class Replica final : private FeedListener {
 public:
  Replica(SlicedServer& primary, std::uint64_t seed)
      : server_(seed + 1000, Workload::encoding_flags(seed / 3)),
        link_(server_.connect()),
        effects_(primary.engine().feed().add(*this, Feed::Topic::kEffects)) {
    server_.clock().wall_shift_us = seed % 2 == 0 ? kYearUs : -kYearUs;
    link_.set(kReplaying);
    effects_.set(true);
  }
  Replica(const Replica&) = delete;
  Replica& operator=(const Replica&) = delete;
  ~Replica() override { effects_.set(false); }

  // Replays what has been committed, which must be everything.
  void catch_up() {
    EXPECT_EQ(committed_, backlog_.size());
    for (const auto& [database, words] : backlog_) {
      if (database != link_.database) server_.call(link_, {"SELECT", std::to_string(database)});
      server_.clock().elapsed_us += 700;
      const std::string reply = server_.call(link_, words);
      EXPECT_TRUE(!reply.empty() && reply[0] != '-') << line_of(words) << " got " << reply;
    }
    backlog_.clear();
    committed_ = 0;
    server_.work(SlicedServer::Job::kGarbage, 100);
  }

  Dataset& dataset() { return server_.dataset(); }

 private:
  void on_effect(unsigned database, std::span<const std::string_view> command) override {
    backlog_.emplace_back(database, Words(command.begin(), command.end()));
  }
  void on_commit() override { committed_ = backlog_.size(); }

  SlicedServer server_;
  Session& link_;
  Feed::Switch effects_;
  std::vector<std::pair<unsigned, Words>> backlog_;
  std::size_t committed_ = 0;
};

std::string describe_differences(const Dataset& primary, const Dataset& replica, const Workload& workload) {
  const KeyDigests expected(primary, ConsumerTimes::kIgnored);
  const std::vector<Place> places = expected.differences_from({replica, ConsumerTimes::kIgnored});
  const auto& [database, key] = places.at(0);
  return std::to_string(places.size()) + " keys differ, such as " + key + " in db " + std::to_string(database) +
         workload.history_of(key);
}

TEST(Replay, OfARandomWorkloadGivesEqualData) {
  constexpr int kSteps = 4000;
  // Often enough that a later write seldom covers a difference up.
  constexpr int kStepsPerComparison = 20;
  WorkloadCoverage coverage;
  for (std::uint64_t seed = 0; seed < (long_form() ? 70 : 6); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    SlicedServer primary(seed, Workload::encoding_flags(seed));
    Replica replica(primary, seed);
    Workload workload(primary, seed, coverage);
    for (int step = 1; step <= kSteps; ++step) {
      workload.step();
      replica.catch_up();
      ASSERT_FALSE(HasFailure()) << "at step " << step;
      if (step % kStepsPerComparison != 0) continue;
      ASSERT_TRUE(digest_of(primary.dataset()) == digest_of(replica.dataset()))
          << "at step " << step << ", " << describe_differences(primary.dataset(), replica.dataset(), workload);
    }
  }
  coverage.expect_complete();
}

}  // namespace
}  // namespace flywheel
