#include "flywheel/engine/slow_log.h"

#include <utility>

#include "flywheel/base/numbers.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/engine/timekeeper.h"
#include "shown_argument.h"

namespace flywheel {
namespace {

constexpr std::size_t kMostWords = 32;
constexpr std::size_t kMostWordBytes = 128;

void append_omission(std::pmr::string& text, std::uint64_t count, std::string_view unit) {
  text.append("... (").append(NumberText(count).view()).append(" more ").append(unit).append(")");
}

void append_shortened(std::pmr::string& text, std::string_view word) {
  text.append(word.substr(0, kMostWordBytes));
  if (word.size() > kMostWordBytes) append_omission(text, word.size() - kMostWordBytes, "bytes");
}

}  // namespace

SlowLog::SlowLog(Sessions& sessions, const Timekeeper& time, const Settings& settings)
    : memory_(sessions.memory()), time_(time), settings_(settings) {}

void SlowLog::record(const Call& call, std::int64_t duration_ns) {
  Record record = {.id = next_id_++,
                   .unix_seconds = time_.unix_us() / 1'000'000,
                   .duration_us = duration_ns / kNsPerUs,
                   .words = std::pmr::vector<std::pmr::string>(&memory_),
                   .client_address = std::pmr::string(call.session().peer_address, &memory_),
                   .client_name = std::pmr::string(&memory_)};
  append_shortened(record.client_name, call.session().name);
  const std::size_t kept = call.size() <= kMostWords ? call.size() : kMostWords - 1;
  for (std::size_t index = 0; index < kept; ++index) {
    append_shortened(record.words.emplace_back(), shown_argument(call, index));
  }
  if (kept < call.size()) append_omission(record.words.emplace_back(), call.size() - kept, "arguments");
  records_.push_front(std::move(record));
  trim();
}

const std::pmr::deque<SlowLog::Record>& SlowLog::records() {
  trim();  // The limit may have been lowered.
  return records_;
}

void SlowLog::trim() {
  while (std::cmp_greater(records_.size(), settings_.slowlog_max_len)) {
    records_.pop_back();
  }
}

}  // namespace flywheel
