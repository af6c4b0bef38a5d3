// Any commands on data, with any arguments, get one reply each and leave sound data, which the append-only file and a
// snapshot both bring back. The first byte chooses the limits and the protocol; the rest is lines of requests.

#include <algorithm>
#include <cstdint>
#include <string>

#include "flywheel/base/check.h"
#include "flywheel/base/numbers.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/databases.h"
#include "flywheel/engine/session.h"
#include "flywheel/store/digest.h"
#include "flywheel/store/timing_wheel.h"
#include "harness/test_server.h"
#include "harness/value_invariants.h"
#include "request_mutation.h"
#include "tight_limits.h"

namespace flywheel {
namespace {

constexpr std::string_view kFlags =
    "--save '' --appendonly yes --databases 3 --proto-max-bulk-len 1mb --client-output-buffer-limit normal 4mb 0 0";
constexpr std::string_view kFirstData =
    "MSET string 7 string2 abc bitmap abcdefghijklmnopq; HSET hash a 1 b x c 2.5; RPUSH list a b 1 c a 2; "
    "SADD set 1 2 -7; SADD set2 a b 1; ZADD sorted-set 1 a 1 b 2.5 c inf 1; GEOADD geo 13 38 a 13.5 38 b 180 85 c; "
    "PFADD hyperloglog a b; BF.RESERVE bloom 0.1 2; XADD stream 1-1 a 1; XADD stream 2-0 a 2; XADD stream 3-5 b 1; "
    "XGROUP CREATE stream a 0; XREADGROUP GROUP a a COUNT 2 STREAMS stream >";
// After whole ticks, no key is past its deadline and still stored.
constexpr std::int64_t kStepMs = TimingWheel::kTickMs;

bool is_about_data(const Command& command) {
  if (command.spec.name == "migrate" || command.spec.name == "pfselftest") return false;
  const bool has_keys = command.spec.keys[0].find != KeySpec::Find::kNone;
  if (command.has(kPubSub | kRunsScript | kAdmin)) return false;
  return has_keys || command.has(kWrite | kReadOnly) || command.group == "transactions" ||
         command.spec.name == "select";
}

bool is_allowed(const CommandTable& commands, Arguments request) {
  const bool is_relayed = request.size() > 3 && request[0] == "eval" && request[1] == RequestMutator::kRelay;
  if (is_relayed) return request[2] == "0" && is_allowed(commands, request.subspan(3));
  const Command* const command = commands.resolve(request);
  return command != nullptr && command->group != "scripting" && is_about_data(*command);
}

// Consumes one value of RESP2 or RESP3, and ends the process if there is none.
void skip_value(std::string_view& reply) {
  const std::size_t line_end = reply.find_first_of("\r\n");
  FW_CHECK(line_end != std::string_view::npos && reply.substr(line_end, 2) == "\r\n");
  const char kind = reply.front();
  const std::int64_t count = parse_int64(reply.substr(1, line_end - 1)).value_or(-1);
  reply.remove_prefix(line_end + 2);
  if (kind == '*' || kind == '~' || kind == '%') {
    for (std::int64_t left = kind == '%' ? 2 * count : count; left > 0; --left) {
      skip_value(reply);
    }
  } else if ((kind == '$' || kind == '=') && count >= 0) {
    FW_CHECK(reply.substr(count, 2) == "\r\n");
    reply.remove_prefix(count + 2);
  } else {
    FW_CHECK(std::string_view("+-:,_#$").find(kind) != std::string_view::npos);
  }
}

void send(TestServer& server, std::string_view lines, bool uses_resp3) {
  const auto connect = [&] {
    TestClient client = server.connect();
    if (uses_resp3) client.run("HELLO 3");
    return client;
  };
  TestClient client = connect();
  for (const std::string_view line : split(lines, '\n')) {
    const Words words = split_words(line).value_or(Words());
    const std::vector<std::string_view> request(words.begin(), words.end());
    if (request.empty() || !is_allowed(server.engine().commands(), request)) continue;
    const std::string reply = client.call(words);
    // One that waits is left to it, so that later requests can wake it.
    if (!client.is_open() || client.session().has(kBlocked)) {
      client = connect();
      continue;
    }
    std::string_view rest = reply;
    skip_value(rest);
    FW_CHECK(rest.empty());
    server.advance_ms(kStepMs);
  }
}

void play(unsigned choices, std::string_view lines) {
  TestServer server(std::string(kFlags).append((choices & 1) != 0 ? kTightLimits : ""));
  server.run(kFirstData);
  send(server, lines, (choices & 2) != 0);
  server.run("CLIENT KILL TYPE normal");
  const auto digest = [&] {
    const Dataset& dataset = server.engine().databases().dataset();
    check_all_invariants(dataset);
    return digest_of(dataset);
  };
  const Digest before = digest();
  FW_CHECK(server.run("DEBUG LOADAOF") == "+OK\r\n");
  FW_CHECK(digest() == before);
  FW_CHECK(server.run("DEBUG RELOAD") == "+OK\r\n");
  FW_CHECK(digest() == before);
}

}  // namespace
}  // namespace flywheel

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  static const flywheel::RequestMutator mutator(flywheel::is_about_data);
  return flywheel::mutate_requests(mutator, 10, data, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size > 0) flywheel::play(data[0], {reinterpret_cast<const char*>(data) + 1, size - 1});
  return 0;
}
