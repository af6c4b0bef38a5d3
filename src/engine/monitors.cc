#include "flywheel/engine/monitors.h"

#include <fmt/core.h>

#include <string>

#include "flywheel/base/text.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/engine/timekeeper.h"
#include "shown_argument.h"

namespace flywheel {
namespace {

std::string origin_of(const Session& session) {
  const std::string_view address = session.peer_address;
  if (!session.has(kUnixSocket)) return std::string(address);
  return "unix:" + std::string(address.substr(0, address.rfind(':')));
}

}  // namespace

Monitors::Monitors(Sessions& sessions, const Timekeeper& time) : sessions_(sessions), time_(time) {
  sessions.on_reset([this](Session& session) {
    if (!session.has(kMonitoring)) return;
    session.set(kMonitoring, false);
    std::erase(monitors_, &session);
  });
}

void Monitors::add(Session& session) {
  session.set(kMonitoring);
  monitors_.push_back(&session);
}

void Monitors::show(const Call& call) {
  const std::int64_t now_us = time_.unix_us();
  std::string line = fmt::format("{}.{:06} [{} {}]", now_us / 1'000'000, now_us % 1'000'000, call.session().database,
                                 call.origin() == Call::Origin::kScript ? "lua" : origin_of(call.session()));
  for (std::size_t index = 0; index < call.size(); ++index) {
    line.append(" ").append(quote(shown_argument(call, index)));
  }
  for (Session* const monitor : monitors_) {
    if (monitor->has(kClosing | kClosingAfterReply)) continue;
    sessions_.push_to(*monitor).simple(line);
    sessions_.check_output(*monitor);
  }
}

}  // namespace flywheel
