#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "flywheel/engine/selector.h"

namespace flywheel {

// ACL LOG: the latest refused requests and failed log-ins. Repeats of a recent entry are counted in it.
class DenialLog {
 public:
  struct Event {
    Denial::Reason reason;
    std::string_view context;  // A literal: "toplevel", "multi" or "lua".
    std::string_view object;   // The command, key or channel.
    std::string_view user_name;
    std::string_view client;  // As in CLIENT LIST.
  };

  // Its texts are cut to a bound, since anybody who can connect can make one.
  struct Record {
    std::uint64_t id;
    std::uint64_t count;
    Denial::Reason reason;
    std::string_view context;
    std::string object;
    std::string user_name;
    std::string client;
    std::int64_t created_unix_ms;
    std::int64_t updated_unix_ms;
  };

  explicit DenialLog(const Settings& settings) : settings_(settings) {}

  void add(const Event& event, std::int64_t unix_ms);
  // The newest comes first.
  const std::deque<Record>& records() const { return records_; }
  void clear() { records_.clear(); }

 private:
  const Settings& settings_;
  std::deque<Record> records_;
  std::uint64_t next_id_ = 0;
};

}  // namespace flywheel
