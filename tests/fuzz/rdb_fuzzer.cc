// Any bytes, as the records of a file, give the same failure or the same sound data however they are cut.

#include <cstdint>

#include "flywheel/base/check.h"
#include "flywheel/persist/rdb_loader.h"
#include "flywheel/store/digest.h"
#include "harness/test_server.h"
#include "harness/value_invariants.h"
#include "tight_limits.h"

namespace flywheel {
namespace {

// The failure, or else the digest.
std::string outcome_of(Engine& engine, std::string_view file, std::size_t piece_bytes, bool keeps_expired) {
  const Dataset dataset(engine.store(), 2);
  RdbLoader loader(engine, {.into = dataset.all(), .keeps_expired = keeps_expired, .replaces_keys = true});
  while (!file.empty() && loader.feed(std::string(file.substr(0, piece_bytes)))) {
    file.remove_prefix(std::min(piece_bytes, file.size()));
  }
  check_all_invariants(dataset);
  const Status loaded = loader.check_finished();
  return loaded ? digest_of(dataset, ConsumerTimes::kCovered).text() : std::string(loaded.message());
}

}  // namespace
}  // namespace flywheel

// The first byte chooses the family, the limits and the size of the pieces.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flywheel;
  static TestServer usual;
  static TestServer tight(kTightLimits);
  if (size == 0) return 0;
  const unsigned choices = data[0];
  std::string file = (choices & 1) != 0 ? "VALKEY080" : "REDIS0014";
  file.append(reinterpret_cast<const char*>(data) + 1, size - 1);
  file += '\xff' + std::string(8, '\0');  // A checksum of zero is not checked.
  Engine& engine = ((choices & 2) != 0 ? tight : usual).engine();
  const bool keeps_expired = (choices & 4) != 0;
  FW_CHECK(outcome_of(engine, file, file.size(), keeps_expired) ==
           outcome_of(engine, file, 1 + choices / 8, keeps_expired));
  return 0;
}
