#pragma once

#include <cstdint>
#include <deque>
#include <memory_resource>
#include <string>
#include <vector>

#include "flywheel/engine/call.h"

namespace flywheel {

class Sessions;
class Timekeeper;

// The last `slowlog-max-len` slow commands. Long requests are cut short, so each record takes a few kilobytes at most.
class SlowLog {
 public:
  struct Record {
    std::uint64_t id;
    std::int64_t unix_seconds;
    std::int64_t duration_us;
    std::pmr::vector<std::pmr::string> words;
    std::pmr::string client_address;
    std::pmr::string client_name;
  };

  SlowLog(Sessions& sessions, const Timekeeper& time, const Settings& settings);

  // For a command that took at least `slowlog-log-slower-than`.
  void record(const Call& call, std::int64_t duration_ns);
  // The newest first.
  const std::pmr::deque<Record>& records();
  // Ids go on counting.
  void clear() { records_.clear(); }

 private:
  void trim();

  std::pmr::memory_resource& memory_;
  const Timekeeper& time_;
  const Settings& settings_;
  std::pmr::deque<Record> records_{&memory_};
  std::uint64_t next_id_ = 0;
};

}  // namespace flywheel
