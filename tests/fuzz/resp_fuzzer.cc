// Any bytes parse alike however they are split, and a whole server takes them without harm.

#include <algorithm>
#include <cstdint>

#include "flywheel/base/check.h"
#include "flywheel/engine/databases.h"
#include "harness/parsing.h"
#include "harness/test_server.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flywheel;
  if (size == 0) return 0;
  const std::size_t piece_bytes = 1 + data[0];
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  FW_CHECK(parse_in_pieces(input, piece_bytes, true) == parse_in_pieces(input, size, true));

  // DEBUG POPULATE and CONFIG SET may ask for more time or memory than a fuzzer has.
  TestServer server("--proto-max-bulk-len 1mb --client-output-buffer-limit normal 1mb 0 0");
  const auto mentions = [&](std::string_view word) {
    return !std::ranges::search(input, word, {}, [](char c) { return c | ' '; }).empty();
  };
  if (mentions("populate") || mentions("proto-max") || mentions("buffer-limit")) return 0;
  // Nothing here could stop a script that loops; they have a fuzzer of their own.
  if (mentions("eval") || mentions("function")) return 0;
  for (std::size_t at = 0; at < input.size(); at += piece_bytes) {
    server.client().send_raw(input.substr(at, piece_bytes));
  }
  server.advance_ms(60'000);
  for (const Keyspace* keyspace : server.engine().databases().dataset().all()) {
    keyspace->check_invariants();
  }
  return 0;
}
