// The dispatcher's first half: from a client's bytes to batches of prefetched requests.

#include <algorithm>
#include <array>

#include "flywheel/engine/command_table.h"
#include "flywheel/engine/databases.h"
#include "flywheel/engine/dispatcher.h"
#include "flywheel/engine/engine.h"
#include "flywheel/engine/sessions.h"
#include "flywheel/engine/timekeeper.h"
#include "flywheel/engine/transactions.h"
#include "prefetching.h"

namespace flywheel {
namespace {

using Outcome = RequestParser::Outcome;

constexpr std::int64_t kSessionSliceNs = kNsPerMs;

}  // namespace

void Dispatcher::serve(Session& session, std::string_view fresh) {
  if (session.has(kSuspended)) return;
  InputBuffer& input = session.input;
  session.active_ns = time_.read();
  if (!busy_) time_.publish();
  if (input.empty()) {
    input.append(fresh.substr(serve_requests(session, fresh)));
  } else {
    input.append(fresh);
    if (!input.lacks_expected()) input.consume(serve_requests(session, input.view()));
  }
  const std::size_t waiting_bytes = input.view().size() + engine_.transactions().queued_bytes(session);
  if (waiting_bytes != 0 || session.has(kLaden)) sessions_.check_input(session, waiting_bytes);
}

// Returns how many bytes it has served.
std::size_t Dispatcher::serve_requests(Session& session, std::string_view input) {
  const std::int64_t yield_ns = time_.now_ns() + kSessionSliceNs;
  session.input.expect(0);
  std::size_t served = 0;
  while (served < input.size() && !session.has(kStoppedFlags)) {
    if (time_.now_ns() > yield_ns) {
      sessions_.resume(session, 0);
      break;
    }
    parse_batch(session, input.substr(served));
    prefetch_requests(databases_.dataset()[session.database], {batch_.requests.data(), batch_.count});
    if (batch_.count > 0) sessions_.expect_output(session);
    std::size_t done = 0;
    while (done < batch_.count && dispatch(session, batch_.requests[done])) {
      ++done;
      if (session.has(kStoppedFlags) || time_.now_ns() > yield_ns) break;
    }
    if (done < batch_.count) {
      served += done > 0 ? batch_.ends[done - 1] : 0;
      session.parser.restart();
      continue;
    }
    served += batch_.parsed_bytes;
    if (batch_.last_step.outcome == Outcome::kIncomplete) {
      session.input.expect(batch_.last_step.bytes);
      break;
    }
    if (batch_.last_step.outcome == Outcome::kMalformed) {
      session.parser.restart();
      // The requests before it may have changed the limits, so it counts only when it comes first.
      if (batch_.count > 0) continue;
      sessions_.expect_output(session);
      refuse(session, {}, {session.output, session.protocol}, "ERR Protocol error: " + parsed_.error);
      sessions_.close_after_reply(session);
    }
  }
  parsed_.clear();
  if (served > 0) sessions_.finish_serving(session);
  return session.has(kClosing | kClosingAfterReply) ? input.size() : served;
}

void Dispatcher::parse_batch(Session& session, std::string_view input) {
  static_assert(kBatchRequests <= kMostPrefetchedRequests);
  const RequestParser::Limits limits = {
      .longest_bulk = std::min(static_cast<std::size_t>(settings_.proto_max_bulk_len), Entry::kLongestField),
      .authenticated = !sessions_.is_stranger(session)};
  parsed_.clear();
  std::array<std::size_t, kBatchRequests + 1> first_words;
  first_words[0] = 0;
  std::size_t count = 0;
  std::size_t at = 0;
  do {
    batch_.last_step = session.parser.parse(input.substr(at), limits, parsed_);
    if (batch_.last_step.outcome != Outcome::kComplete) break;
    at += batch_.last_step.bytes;
    if (parsed_.words.size() == first_words[count]) continue;
    batch_.ends[count] = at;
    first_words[++count] = parsed_.words.size();
  } while (count < kBatchRequests && at < input.size());
  batch_.count = count;
  batch_.parsed_bytes = at;
  for (std::size_t index = 0; index < count; ++index) {
    const Arguments words(parsed_.words.data() + first_words[index], first_words[index + 1] - first_words[index]);
    batch_.requests[index] = {.command = commands_.resolve(words), .arguments = words};
  }
}

void Dispatcher::prefetch_for(std::span<const Session* const> sessions) {
  static_assert(kMostPrefetchedSessions <= PrefetchBatch::kCapacity);
  PrefetchBatch batch;
  for (const Session* const session : sessions) {
    parsed_.clear();
    const std::string_view input = session->input.view();
    RequestParser().parse(input, {.longest_bulk = input.size(), .authenticated = true}, parsed_);
    const Command* const command = parsed_.words.empty() ? nullptr : commands_.resolve(parsed_.words);
    if (command == nullptr || command->first_key == 0 || command->first_key >= parsed_.words.size()) continue;
    add_key(batch, databases_.dataset()[session->database], parsed_.words[command->first_key]);
  }
  batch.load_buckets_and_entries();
}

}  // namespace flywheel
