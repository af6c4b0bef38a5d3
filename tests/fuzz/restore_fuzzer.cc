// Any bytes, as a payload, are refused or give a sound value, which commands can use and DUMP can carry.

#include <cstdint>

#include "flywheel/base/check.h"
#include "flywheel/engine/databases.h"
#include "harness/test_server.h"
#include "harness/value_invariants.h"
#include "tight_limits.h"

// The first byte chooses the family and the limits.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flywheel;
  static TestServer usual;
  static TestServer tight(kTightLimits);
  if (size == 0) return 0;
  TestServer& server = (data[0] & 2) != 0 ? tight : usual;
  std::string payload(reinterpret_cast<const char*>(data) + 1, size - 1);
  payload += static_cast<char>((data[0] & 1) != 0 ? 80 : 14) + std::string(9, '\0');  // With no checksum.
  if (server.call({"RESTORE", "k", "0", payload}) != "+OK\r\n") return 0;
  const Dataset& dataset = server.engine().databases().dataset();
  check_all_invariants(dataset);

  // The key may have ended with its last field.
  if (const std::string dumped = server.run("DUMP k"); dumped != "$-1\r\n") {
    const std::size_t start = dumped.find('\n') + 1;
    FW_CHECK(server.call({"RESTORE", "copy", "0", dumped.substr(start, dumped.size() - start - 2)}) == "+OK\r\n");
    FW_CHECK(server.run("DEBUG DIGEST-VALUE k") == server.run("DEBUG DIGEST-VALUE copy"));
  }
  server.run(
      "RPOP k 2; SPOP k; ZPOPMIN k; HGETALL k; HPTTL k FIELDS 1 a; XINFO STREAM k FULL; XINFO CONSUMERS k g; "
      "XPENDING k g - + 9; XAUTOCLAIM k g c 0 0; XREADGROUP GROUP g c STREAMS k >; XADD k MAXLEN 1 * f v; BF.MADD k a "
      "b");
  check_all_invariants(dataset);
  server.run("DEL k copy");
  return 0;
}
