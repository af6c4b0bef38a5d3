// Any bytes parse alike however they are split, and a whole server takes them without harm. The first byte chooses the
// size of the pieces, and whether the server is a cluster's only node.

#include <cstdint>
#include <string>

#include "flywheel/base/check.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/databases.h"
#include "harness/fake_network.h"
#include "harness/parsing.h"
#include "harness/value_invariants.h"
#include "request_mutation.h"

namespace {

constexpr const char* kIp = "10.0.0.1";

// Misspells what may ask for more time or memory than a fuzzer has. Scripts have a fuzzer of their own.
std::string without_endless_commands(std::string_view input) {
  std::string requests(input);
  const std::string lowered = flywheel::to_lower(input);
  for (const std::string_view word : {"populate", "pfselftest", "proto-max", "buffer-limit", "eval", "function"}) {
    for (std::size_t at = lowered.find(word); at != std::string::npos; at = lowered.find(word, at + 1)) {
      requests[at] = '_';
    }
  }
  return requests;
}

}  // namespace

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  static const flywheel::RequestMutator mutator([](const flywheel::Command& /*command*/) { return true; });
  return flywheel::mutate_requests(mutator, 3, data, size, max_size, seed);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flywheel;
  if (size == 0) return 0;
  const std::size_t piece_bytes = 1 + data[0];
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);
  FW_CHECK(parse_in_pieces(input, piece_bytes, true) == parse_in_pieces(input, size, true));

  const std::string requests = without_endless_commands(input);
  const bool is_clustered = (data[0] & 1) != 0;
  std::string flags = "--proto-max-bulk-len 1mb --client-output-buffer-limit normal 1mb 0 0";
  if (is_clustered) flags += " --cluster-enabled yes";
  FakeNetwork network;
  TestServer& server = network.start(kIp, flags);
  if (is_clustered) {
    server.run("CLUSTER ADDSLOTSRANGE 0 16383");
    server.advance_ms(3000);
  }
  for (std::size_t at = 0; at < requests.size() && network.is_running(kIp); at += piece_bytes) {
    server.client().send_raw(requests.substr(at, piece_bytes));
  }
  if (network.is_running(kIp)) server.advance_ms(60'000);
  check_all_invariants(server.engine().databases().dataset());
  return 0;
}
