#include "harness/workload_words.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "flywheel/store/keyspace.h"
#include "flywheel/store/stream/stream.h"
#include "harness/workload_rows.h"

namespace flywheel {
namespace {

using std::to_string;

constexpr std::array<std::string_view, 8> kNamesWithEdges = {"ms",      "s",     "at_ms", "at_s",
                                                             "integer", "index", "count", "length"};
constexpr std::array kEdgeIntegers = {
    "0", "1", "-1", "70368744177663", "281474976710655", "9223372036854775807", "-9223372036854775808"};

std::string text_of(StreamId id) { return to_string(id.ms) + "-" + to_string(id.sequence); }

}  // namespace

WorkloadWords::WorkloadWords(Random& random, const Keyspace& keyspace, std::string key)
    : random_(random), keyspace_(keyspace), key_(std::move(key)), has_long_members_(random.one_in(30)) {}

std::string WorkloadWords::draw_key(Random& random, std::string_view family) {
  // Now and then a key of another family, which is likely to have the wrong type.
  if (random.one_in(200)) family = "any";
  while (family == "any") {
    family = workload_rows()[random.below(workload_rows().size())].family;
  }
  return std::string(family) + ":" + to_string(random.below(4));
}

std::string WorkloadWords::draw(std::string_view name) {
  const std::int64_t now_ms = keyspace_.store().now_ms();
  if (name == "member" || name == "value") return member();
  if (name == "score") return score();
  if (std::ranges::count(kNamesWithEdges, name) > 0 && random_.one_in(40)) {
    return kEdgeIntegers[random_.below(kEdgeIntegers.size())];
  }
  if (name == "key") return key_;
  if (name == "other") return draw_key(random_, family_of(key_));
  if (name == "any" || name == "list" || name == "set" || name == "zset") return draw_key(random_, name);
  if (name == "filler") return (random_.one_in(3) ? "{tag}:" : "filler:") + to_string(near_or_far(12, 800));
  if (name == "by_field") return "hash:*->weight";
  if (name == "db") return to_string(random_.below(kDatabases));
  if (name == "text") return text();
  if (name == "bound") return (random_.one_in(2) ? "[" : "(") + member();
  if (name == "integer") return to_string(between(-5, 5));
  if (name == "index") return to_string(near_or_far(4, 300) * (random_.one_in(2) ? 1 : -1));
  if (name == "count") return to_string(1 + (random_.one_in(6) ? between(0, 200) : between(0, 3)));
  if (name == "length") return to_string(between(0, 400));
  if (name == "offset") return to_string(random_.one_in(10) ? between(0, 2 * kBlobBytes) : between(0, 40));
  if (name == "ms") return to_string(duration_ms());
  if (name == "s") return to_string(duration_ms() / 1000 + 1);
  if (name == "at_ms") return to_string(now_ms + duration_ms() - 10);
  if (name == "at_s") return to_string((now_ms + duration_ms()) / 1000 + between(0, 1));
  if (name == "timeout") return "0." + to_string(between(1, 9));
  if (name == "degrees") return to_string(between(0, 9)) + "." + to_string(between(0, 99));
  if (name == "km") return to_string(between(100, 1500));
  if (name == "id") return text_of(stream_id());
  if (name == "next_id") return text_of({static_cast<std::uint64_t>(now_ms + between(0, 2)), random_.below(3)});
  if (name == "unread") return ">";
  if (name == "group") return random_.one_in(3) ? "group1" : "group0";
  if (name == "consumer") return "consumer" + to_string(between(0, 2));
  throw std::invalid_argument("no such word: " + std::string(name));
}

std::int64_t WorkloadWords::between(std::int64_t least, std::int64_t most) {
  return least + static_cast<std::int64_t>(random_.below(static_cast<std::uint64_t>(most - least + 1)));
}

std::int64_t WorkloadWords::near_or_far(std::int64_t near, std::int64_t far) {
  return between(0, random_.one_in(3) ? far : near);
}

std::int64_t WorkloadWords::duration_ms() {
  return 1 + (random_.one_in(4) ? between(0, 100'000) : near_or_far(60, 2000));
}

// Keys that end in 0 get integers only, as an integer set needs.
std::string WorkloadWords::member() {
  const std::int64_t number = between(0, random_.one_in(2) ? 7 : 3000);
  if (number % 2 == 0 || key_.back() == '0') return to_string(number);
  if (has_long_members_ && number % 3 == 0) return std::string(60 + number % 200, 'x') + to_string(number);
  return "m" + to_string(number);
}

std::string WorkloadWords::text() {
  if (!random_.one_in(4)) return member();
  const std::int64_t size = between(0, random_.one_in(6) ? 2 * kBlobBytes : 100);
  std::string text(size, static_cast<char>(random_.below(256)));
  return text;
}

std::string WorkloadWords::score() {
  constexpr std::array kEdges = {"inf", "-inf", "-0", "0.1", "1e17", "-1e300", "3.0000000000000004"};
  return random_.one_in(12) ? kEdges[random_.below(kEdges.size())] : to_string(near_or_far(8, 1000) - 3);
}

// Mostly that of an entry, and often of a pending one.
StreamId WorkloadWords::stream_id() {
  const Entry* const entry = keyspace_.find(keyspace_.store().hasher().key(key_));
  if (entry == nullptr || type_of(*entry) != Type::kStream) return {1, 1};
  const auto& stream = static_cast<const Stream&>(*object_of(*entry));
  const ConsumerGroup* const group = stream.groups().find("group0");
  if (group != nullptr && !group->pending().empty() && random_.one_in(2)) {
    return group->pending().at(random_.below(group->pending().size())).id;
  }
  const StreamSummary summary = stream.summary();
  const std::uint64_t first_ms = stream.length() > 0 ? summary.first_id.ms : summary.last_id.ms;
  const StreamId id = {first_ms + (random_.one_in(3) ? 0 : random_.below(summary.last_id.ms - first_ms + 1)),
                       static_cast<std::uint64_t>(near_or_far(2, 300))};
  const std::optional<StreamEntry> found = stream.first_entry(id);
  return found && !random_.one_in(5) ? found->id() : id;
}

}  // namespace flywheel
