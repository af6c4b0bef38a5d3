#include "flywheel/engine/denial_log.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace flywheel {
namespace {

constexpr std::size_t kMostTextBytes = 1024;
// How far back a repeat is looked for, as in Redis.
constexpr std::ptrdiff_t kRecentRecords = 10;
constexpr std::int64_t kRecentMs = 60'000;

}  // namespace

void DenialLog::add(const Event& event, std::int64_t unix_ms) {
  const std::string_view object = event.object.substr(0, kMostTextBytes);
  const std::string_view user_name = event.user_name.substr(0, kMostTextBytes);
  const auto recent_end = records_.begin() + std::min(std::ssize(records_), kRecentRecords);
  const auto repeated = std::find_if(records_.begin(), recent_end, [&](const Record& record) {
    return record.reason == event.reason && record.context == event.context && record.object == object &&
           record.user_name == user_name && std::abs(unix_ms - record.updated_unix_ms) <= kRecentMs;
  });
  if (repeated != recent_end) {
    std::rotate(records_.begin(), repeated, repeated + 1);
  } else {
    records_.push_front({.id = next_id_++,
                         .reason = event.reason,
                         .context = event.context,
                         .object = std::string(object),
                         .user_name = std::string(user_name),
                         .created_unix_ms = unix_ms});
  }
  Record& record = records_.front();
  ++record.count;
  record.client = event.client.substr(0, kMostTextBytes);
  record.updated_unix_ms = unix_ms;
  while (std::cmp_greater(records_.size(), settings_.acllog_max_len)) {
    records_.pop_back();
  }
}

}  // namespace flywheel
