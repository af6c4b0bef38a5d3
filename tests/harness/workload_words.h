#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "flywheel/base/random.h"
#include "flywheel/store/stream/stream_id.h"

namespace flywheel {

class Keyspace;

// Draws the $words of one WorkloadRow. They come from small ranges, so that commands meet what others have left.
class WorkloadWords {
 public:
  // `key` is what $key stands for. It looks into `keyspace` for the time and for a stream's ids.
  WorkloadWords(Random& random, const Keyspace& keyspace, std::string key);

  // Throws for an unknown name.
  std::string draw(std::string_view name);

  static constexpr unsigned kDatabases = 3;
  static std::string draw_key(Random& random, std::string_view family);
  static std::string_view family_of(std::string_view key) { return key.substr(0, key.find(':')); }

 private:
  std::int64_t between(std::int64_t least, std::int64_t most);
  std::int64_t near_or_far(std::int64_t near, std::int64_t far);
  std::int64_t duration_ms();
  std::string member();
  std::string text();
  std::string score();
  StreamId stream_id();

  Random& random_;
  const Keyspace& keyspace_;
  std::string key_;
  bool has_long_members_;
};

}  // namespace flywheel
