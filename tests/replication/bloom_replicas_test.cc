#include <gmock/gmock.h>

#include "replication/fleet.h"

namespace flywheel {
namespace {

using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

const std::string kAtOnce = "--save '' --repl-diskless-sync-delay 0";

std::string sync_as(TestServer& primary, const std::string& option) {
  TestClient replica = primary.connect();
  replica.run("REPLCONF " + option);
  return replica.run("PSYNC ? -1");
}

TEST(BloomReplicas, HaveTheSameFiltersWhateverTheirMemory) {
  Fleet fleet;
  fleet.start(1, kAtOnce).run("BF.INSERT early CAPACITY 2 ITEMS a b c");
  fleet.start_replica(2, 1, "--maxmemory 2mb");
  fleet.run(1, "BF.MADD early d e f g; BF.RESERVE late 0.01 5000000; BF.ADD late a; COPY late copy");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.run(2, "BF.MEXISTS early a g x; BF.EXISTS copy a"), "*3 :1 :1 :0 :1");
  EXPECT_THAT(fleet.run(2, "BF.ADD late b"), StartsWith("-READONLY"));
  EXPECT_EQ(fleet.syncs(1), "1/0");
}

TEST(BloomReplicas, ThatAreNotFlywheelAreCutOffAndRefusedUntilNoFilterIsLeft) {
  TestServer donor;
  const std::string dumped = donor.run("BF.ADD f a; DUMP f");
  const std::size_t start = dumped.find('\n', dumped.find('$')) + 1;
  const std::string restoring = "RESTORE f 0 " + quote(dumped.substr(start, dumped.size() - start - 2));
  for (const std::string option : {"capa psync2", "capa rdb-channel-repl", "version 9.1.0"}) {
    for (const std::string& command : {std::string("bf.add f a"), restoring}) {
      SCOPED_TRACE(option + ": " + command);
      TestServer server(kAtOnce);
      TestClient replica = server.connect();
      replica.run("REPLCONF " + option);
      EXPECT_THAT(replica.run("PSYNC ? -1"), StartsWith("+FULLRESYNC"));
      server.run(command);
      EXPECT_EQ(replica.take(), "");
      EXPECT_FALSE(replica.is_open());

      EXPECT_THAT(sync_as(server, option), Not(HasSubstr("REDIS0011")));
      EXPECT_THAT(sync_as(server, option), StartsWith("-NOMASTERLINK The data has Bloom filters"));
      EXPECT_THAT(sync_as(server, "rdb-only 1"), HasSubstr("REDIS0011"));
      server.run("DEL f");
      EXPECT_THAT(sync_as(server, option), HasSubstr("REDIS0011"));
    }
  }
}

}  // namespace
}  // namespace flywheel
