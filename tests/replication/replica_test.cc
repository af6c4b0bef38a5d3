// A replica: of another Flywheel, or of a primary that the test plays.

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "replication/fleet.h"

namespace flywheel {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr std::string_view kLibrary = R"(FUNCTION LOAD "#!lua name=l\nredis.register_function{function_name='f', )"
                                      R"(callback=function() return 7 end, flags={'no-writes'}}")";

// Of the data that the commands leave.
std::string snapshot_after(std::string_view commands) {
  TestServer server("--save \"\" --rdbcompression no");
  server.run(commands);
  server.run("REPLCONF rdb-only 1");
  const std::string sent = server.run("SYNC");
  return sent.substr(sent.find("\r\n") + 2);
}

// Server 1, and the primary at address 9 that it follows.
class Played : public testing::Test {
 protected:
  void start(const std::string& flags = "", std::string_view given = "") {
    primary.listen(fleet.network.links(Fleet::ip(9)), 6379);
    fleet.start(1, flags).run(given);
    fleet.follow(1, 9);
  }
  // Answers all that comes before PSYNC, and returns that.
  std::string greet() {
    EXPECT_TRUE(fleet.network.run_until([&] { return primary.received.ends_with("9.0.0\r\n"); }, 70'000));
    primary.take();
    return send("+PONG\r\n+OK\r\n+OK\r\n-ERR Unrecognized REPLCONF option: version\r\n");
  }
  // Returns what the replica says to it.
  std::string send(const std::string& bytes) {
    primary.link->send(bytes);
    fleet.network.run_ms(2);
    return primary.take();
  }
  void sync(std::string_view commands = "PING") {
    greet();
    send(full_sync + snapshot_after(commands) + mark);
    fleet.network.run_ms(2000);
    primary.take();
  }

  const std::string id = std::string(40, 'a');
  const std::string mark = std::string(40, 'm');
  const std::string full_sync = "\n+FULLRESYNC " + id + " 1000\r\n\n$EOF:" + mark + "\r\n";
  Fleet fleet;
  FakePeer primary;
};

TEST_F(Played, ReplicaIntroducesItself) {
  start("--masteruser u --masterauth p --replica-announce-ip far --replica-announce-port 7");
  fleet.network.run_ms(2);
  EXPECT_EQ(primary.take(), stream_of("PING; AUTH u p; REPLCONF listening-port 7; REPLCONF ip-address far; "
                                      "REPLCONF capa eof capa psync2 capa flywheel; REPLCONF version 9.0.0"));
  EXPECT_EQ(send("-NOAUTH\r\n+OK\r\n+OK\r\n+OK\r\n+OK\r\n+OK\r\n"), stream_of("PSYNC ? -1"));
}

TEST_F(Played, ReplicaTakesASizedSnapshotAndItsStreamByteByByte) {
  start("", "SET old v");
  greet();
  const std::string snapshot = snapshot_after("SET a 1");
  const std::string stream = stream_of("MULTI; INCR a; SELECT 2; SET b 1; EXEC");
  for (const char byte :
       "+FULLRESYNC " + id + " 5\r\n$" + std::to_string(snapshot.size()) + "\r\n" + snapshot + stream) {
    send({byte});
  }
  EXPECT_EQ(fleet.run(1, "MGET old a; SELECT 2; GET b"), "*2 $-1 2 +OK 1");
  EXPECT_EQ(fleet.info(1, "slave_repl_offset"), std::to_string(5 + stream.size()));
}

TEST_F(Played, ReplicaAnswersGetackAtOnceWithoutItsOwnBytes) {
  start();
  sync();
  const std::string write = stream_of("ping; set k v");
  EXPECT_EQ(send(write + stream_of("REPLCONF GETACK *; SET later v")),
            stream_of("REPLCONF ACK " + std::to_string(1000 + write.size())));
}

TEST_F(Played, ReplicaAppliesBothFamiliesForms) {
  start();
  sync("MSET a 1 b 1; XADD s 1-1 f v; XGROUP CREATE s g 0");
  send(stream_of(
      "UNLINK a; SET b 2 KEEPTTL; HSETEX h KEEPTTL FIELDS 1 f 1.5; HSETEX h FNX PXAT 1900000000000 FIELDS 1 g v; "
      "HPEXPIREAT h 1900000000001 GT FIELDS 1 g; HGETDEL h FIELDS 1 f; MSETEX 1 c 3 PXAT 1900000000000; "
      "SET b 4 IFEQ 2; XCLAIM s g c 0 1-1 TIME 5 RETRYCOUNT 1 FORCE JUSTID LASTID 0-0; "
      "XGROUP SETID s g 1-1 ENTRIESREAD 1; XACKDEL s g IDS 1 1-1; PUBLISH c m; SPUBLISH c m"));
  EXPECT_EQ(fleet.run(1, "MGET a b c; HGETALL h; HPEXPIRETIME h FIELDS 1 g; XLEN s"),
            "*3 $-1 4 3 *2 g v *1 :1900000000001 :0");
  EXPECT_EQ(fleet.info(1, "unexpected_error_replies"), "0");
}

TEST_F(Played, ReplicaSyncsAgainAfterWhatItCannotApply) {
  start();
  greet();
  int failures = 0;
  for (const std::string& bad :
       {stream_of("NOSUCH k"), stream_of("MULTI; SET s v; LPUSH s x; EXEC"), std::string("?\r\n")}) {
    send(full_sync + snapshot_after("SET k v") + mark);
    const std::string said = send(bad + stream_of("SET after v; REPLCONF GETACK *"));
    EXPECT_THAT(said, Not(HasSubstr("ACK\r\n")));
    primary.received = said;
    EXPECT_EQ(fleet.info(1, "unexpected_error_replies"), std::to_string(++failures));
    EXPECT_EQ(fleet.info(1, "master_link_status") + " " + fleet.info(1, "slave_repl_offset"), "down 0");
    EXPECT_EQ(fleet.run(1, "EXISTS after"), ":0");
    EXPECT_EQ(greet(), stream_of("PSYNC ? -1"));
  }
  EXPECT_TRUE(fleet.logged(1, "after offset 1000, its command \"NOSUCH\" failed: ERR unknown command"));
}

TEST_F(Played, ReplicaStopsAtWhatItCannotApplyIfAsked) {
  start("--propagation-error-behavior panic");
  sync();
  send(stream_of("NOSUCH"));
  EXPECT_THAT(fleet[1].host().failure, HasSubstr("NOSUCH"));
}

TEST_F(Played, ReplicaKeepsItsDataAndBacksOffWhileSnapshotsAreUnreadable) {
  start();
  sync("SET old v");
  const std::string good = snapshot_after("SET new value");
  std::string damaged = good;
  damaged[damaged.find("value")] = 'V';
  const std::string sized = "+FULLRESYNC " + id + " 9\r\n$" + std::to_string(good.size() - 3) + "\r\n";
  const std::int64_t started_ms = fleet.network.now_ms();
  for (const std::string way : {"disabled", "swapdb"}) {
    fleet.run(1, "CONFIG SET repl-diskless-load " + way);
    for (const std::string& sent :
         {full_sync + "REDIS0099" + good.substr(9) + mark, full_sync + damaged + mark,
          full_sync + good + std::string(40, 'x'), full_sync + good.substr(0, good.size() - 9), sized + good}) {
      primary.link.reset();
      EXPECT_EQ(greet(), stream_of("PSYNC " + id + " 1001"));
      primary.received = send(sent);
      EXPECT_EQ(fleet.run(1, "MGET old new"), "*2 v $-1");
      primary.take();
    }
  }
  EXPECT_GT(fleet.network.now_ms() - started_ms, 20'000);
  EXPECT_THAT(fleet.info(1, "flywheel_master_link_error"), HasSubstr("its snapshot cannot be loaded"));
}

TEST_F(Played, ReplicaThatIsPromotedHalfwayHasNoPartOfTheSnapshot) {
  start();
  greet();
  const std::string snapshot = snapshot_after("DEBUG POPULATE 1000");
  send(full_sync + snapshot.substr(0, snapshot.size() / 2));
  EXPECT_THAT(fleet.run(1, "DBSIZE"), StartsWith("-LOADING "));
  EXPECT_EQ(fleet.run(1, "REPLICAOF NO ONE; DBSIZE"), "+OK :0");
}

TEST_F(Played, ReplicaThatGaveUpItsDataIsNeitherServedNorSavedUntilASyncSucceeds) {
  start("--repl-diskless-load flushdb", "SET old v; SAVE; CONFIG SET save \"1 1\"");
  const std::string file = fleet.network.disk(Fleet::ip(1)).contents.at("/data/dump.rdb");
  const std::string snapshot = snapshot_after("DEBUG POPULATE 1000");
  greet();
  send(full_sync + "REDIS0099" + snapshot.substr(9));
  EXPECT_EQ(fleet.run(1, "GET old"), "v");
  primary.link.reset();
  greet();
  send(full_sync + snapshot.substr(0, snapshot.size() / 2));
  primary.link.reset();
  fleet.network.run_ms(5000);
  EXPECT_THAT(fleet.run(1, "DBSIZE"), StartsWith("-LOADING "));
  EXPECT_THAT(fleet.run(1, "REPLICAOF NO ONE"), StartsWith("-LOADING "));
  EXPECT_EQ(fleet.network.disk(Fleet::ip(1)).contents.at("/data/dump.rdb"), file);
  fleet.start(2).run("SET other v");
  EXPECT_EQ(fleet.follow(1, 2), "+OK");
  EXPECT_TRUE(fleet.converges(1, 2));
}

TEST_F(Played, ReplicaLeavesItsFilesAloneIfItStopsWithoutData) {
  start("--repl-diskless-load flushdb", "SET old v; SAVE");
  greet();
  send(full_sync + snapshot_after("DEBUG POPULATE 1000").substr(0, 5000));
  fleet.run(1, "SHUTDOWN SAVE FORCE");
  fleet.start(1);
  EXPECT_EQ(fleet.run(1, "GET old"), "v");
}

TEST_F(Played, ReplicaAppliesAllThatArrivedBeforeTheLinkEnded) {
  start();
  sync();
  const std::string whole = stream_of("SELECT 3; INCR n");
  fleet.run(1, "CLIENT PAUSE 100 WRITE");
  send(whole + stream_of("MULTI; INCR n"));
  primary.link.reset();
  EXPECT_EQ(greet(), stream_of("PSYNC " + id + " " + std::to_string(1001 + whole.size())));
  send("+CONTINUE\r\n" + stream_of("MULTI; INCR n; EXEC"));
  EXPECT_EQ(fleet.run(1, "SELECT 3; GET n"), "+OK 2");
}

TEST_F(Played, ReplicaAppliesAllThatArrivedBeforeItIsPromoted) {
  start();
  sync();
  fleet.run(1, "CLIENT PAUSE 100 WRITE");
  send(stream_of("SET k v"));
  EXPECT_EQ(fleet.run(1, "GET k; MULTI; SLAVEOF NO ONE; GET k; EXEC"), "$-1 +OK +QUEUED +QUEUED *2 +OK v");
  EXPECT_EQ(fleet.info(1, "master_replid2") + " " + fleet.info(1, "second_repl_offset"), id + " 1028");
}

TEST_F(Played, ReplicaEndsASilentLink) {
  start("--repl-timeout 5 --replica-serve-stale-data no");
  sync("SET k v");
  EXPECT_EQ(fleet.run(1, "GET k; ROLE"), "v *5 slave 10.0.0.9 :6379 connected :1000");
  fleet.network.run_ms(3500);
  EXPECT_THAT(fleet.run(1, "GET k"), StartsWith("-MASTERDOWN "));
  EXPECT_EQ(fleet.info(1, "master_link_down_since_seconds"), "0");
}

TEST(Replica, TriesAtOnceAndThenEverySecond) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  const std::uint64_t& attempts = fleet.network.route(Fleet::ip(2), Fleet::ip(1)).connections;
  fleet.network.crash(Fleet::ip(1));
  fleet.network.run_ms(2);
  EXPECT_EQ(attempts, 2);
  fleet.network.run_ms(10'000);
  EXPECT_EQ(attempts, 14);
}

TEST(Replica, DoesNotRepeatAPasswordThatItsPrimaryQuotes) {
  Fleet fleet;
  fleet.start(1, "--rename-command AUTH LOGIN");
  fleet.start(2, "--replicaof 10.0.0.1 6379 --masterauth hunter2");
  EXPECT_TRUE(fleet.reaches(2, "flywheel_master_link_error", "it answered ERR unknown command 'AUTH'"));
  EXPECT_FALSE(fleet.logged(2, "hunter2"));
}

TEST(Replica, HidesWhatHasExpiredUntilItsPrimaryDeletesIt) {
  Fleet fleet;
  fleet.start(1).run("DEBUG SET-ACTIVE-EXPIRE 0; SET early v PX 10; HSETEX h PX 10 FIELDS 1 f v; HSET h g v");
  fleet.start_replica(2, 1);
  fleet.run(1, "SET late v PX 10");
  fleet.network.run_ms(500);
  EXPECT_EQ(fleet.run(2, "MGET early late; HGET h f; DBSIZE"), "*2 $-1 $-1 $-1 :3");
  fleet.run(1, "GET early");
  fleet.network.run_ms(1);
  EXPECT_EQ(fleet.run(2, "DBSIZE; REPLICAOF NO ONE"), ":2 +OK");
  fleet.network.run_ms(100);
  EXPECT_EQ(fleet.run(2, "DBSIZE; HLEN h"), ":1 :1");
}

TEST(Replica, EvictsOnlyIfAsked) {
  Fleet fleet;
  fleet.start(1).run("DEBUG POPULATE 100");
  fleet.start_replica(2, 1, "--maxmemory 1 --maxmemory-policy allkeys-lru");
  EXPECT_EQ(fleet.run(2, "DBSIZE"), ":100");
  fleet.run(2, "CONFIG SET replica-ignore-maxmemory no");
  EXPECT_EQ(fleet.run(2, "DBSIZE"), ":0");
}

TEST(Replica, ReplacesItsDataAndFunctionsInEveryWayOfLoading) {
  for (const std::string way : {"disabled", "on-empty-db", "swapdb", "flushdb"}) {
    SCOPED_TRACE(way);
    Fleet fleet;
    fleet.start(1, "--rdbcompression no")
        .run("DEBUG POPULATE 120 key 100000; XADD s 1-1 f v; " + std::string(kLibrary));
    TestServer& replica = fleet.start(2, "--repl-diskless-load " + way);
    replica.run("SET old v");
    TestClient watcher = replica.connect();
    TestClient tracker = replica.connect();
    watcher.run("WATCH key:1");
    tracker.run("HELLO 3; CLIENT TRACKING ON; GET old");
    fleet.follow(2, 1);
    EXPECT_TRUE(fleet.converges(2, 1));
    EXPECT_EQ(fleet.run(2, "EXISTS old; FCALL f 0"), ":0 :7");
    EXPECT_EQ(flattened(watcher.run("MULTI; EXEC")), "+OK *-1");
    EXPECT_THAT(flattened(tracker.take()), StartsWith(">2 invalidate _"));
  }
}

TEST(Replica, KeepsItsDataIfItsDiskCannotTakeTheSnapshot) {
  Fleet fleet;
  fleet.start(1, "--rdbcompression no").run("DEBUG POPULATE 200 key 100000");
  fleet.start(2).run("SET old v");
  fleet.network.disk(Fleet::ip(2)).capacity_bytes = 1000;
  fleet.follow(2, 1);
  EXPECT_TRUE(fleet.eventually([&] { return fleet.logged(2, "cannot be kept in a scratch file"); }));
  EXPECT_EQ(fleet.run(2, "GET old; CONFIG SET repl-diskless-load swapdb"), "v +OK");
  EXPECT_TRUE(fleet.converges(2, 1));
}

TEST(Replica, PassesOnItsPrimarysStreamButNotItsOwnWrites) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1, "--replica-read-only no");
  fleet.run(1, "SELECT 5; SET a 1");
  fleet.start_replica(3, 2);
  fleet.run(2, "SET own v");
  fleet.run(1, "SET b 2");
  EXPECT_TRUE(fleet.converges(3, 1));
  EXPECT_EQ(fleet.run(3, "EXISTS own; SELECT 5; MGET a b"), ":0 +OK *2 1 2");
}

TEST(Replica, ResumesAfterEitherEndOfItsLinkIsKilled) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  EXPECT_THAT(fleet[2].run("CLIENT LIST TYPE master"), HasSubstr(" addr=10.0.0.1:6379 "));
  EXPECT_EQ(fleet.run(2, "CLIENT KILL TYPE master"), ":1");
  fleet.run(1, "SELECT 1; INCR n");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.run(1, "CLIENT KILL TYPE replica; INCR n"), ":1 :2");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.syncs(1), "1/2");
}

TEST(Replica, ResumesAfterACleanRestartOfEitherSide) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  fleet.run(1, "SELECT 4; INCR n");
  EXPECT_TRUE(fleet.converges(2, 1));
  fleet.run(2, "SHUTDOWN SAVE");
  fleet.run(1, "INCR n; SET brief v PX 500");
  fleet.start_replica(2, 1);
  EXPECT_EQ(fleet.syncs(1), "1/1");
  fleet.run(1, "SHUTDOWN SAVE");
  fleet.network.run_ms(1000);
  fleet.start(1).run("INCR n");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.run(2, "SELECT 4; DBSIZE"), "+OK :1");
  EXPECT_EQ(fleet.syncs(1), "0/1");
}

TEST(Replica, SyncsInFullWithAPrimaryThatRestartedFromAnOlderFile) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  fleet.run(1, "SET a 1; SAVE; SET a 2");
  EXPECT_TRUE(fleet.converges(2, 1));
  fleet.network.crash(Fleet::ip(1));
  fleet.start(1).run("SET b 1; SET c 1");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.syncs(1), "1/0");
}

TEST(Replica, ConfirmsOnlyWhatItsAppendOnlyFileKeepsThroughALossOfPower) {
  Fleet fleet;
  fleet.start(1, "--appendonly yes").run("SET early v");
  TestServer& replica = fleet.start(2, "--appendonly yes");
  replica.run("SET old v");
  fleet.network.run_ms(2000);
  replica.host().workers_stalled = true;
  fleet.follow(2, 1);
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.run(1, "WAITAOF 1 1 0"), "");
  fleet.network.run_ms(3000);
  EXPECT_EQ(fleet[1].client().take(), "");
  replica.host().workers_stalled = false;
  fleet.network.run_ms(1100);
  EXPECT_EQ(fleet.run(1, "SET late v; WAITAOF 1 1 0"), "*2 :1 :1 +OK");
  std::string answer;
  EXPECT_TRUE(fleet.network.run_until([&] { return !(answer = fleet[1].client().take()).empty(); }, 1100));
  EXPECT_EQ(flattened(answer), "*2 :1 :1");
  fleet.network.power_off(Fleet::ip(2));
  fleet.start(2, "--appendonly yes");
  EXPECT_EQ(fleet.run(2, "MGET old early late"), "*3 $-1 v v");
}

TEST_F(Played, ReplicaKeepsItsAppendOnlyFileThroughASyncThatFails) {
  start("--repl-diskless-load flushdb --appendonly yes", "SET old v");
  fleet.network.run_ms(2000);
  greet();
  send(full_sync + snapshot_after("DEBUG POPULATE 1000").substr(0, 5000));
  fleet.network.run_ms(2000);
  fleet.network.crash(Fleet::ip(1));
  fleet.start(1, "--appendonly yes");
  EXPECT_EQ(fleet.run(1, "DBSIZE; GET old"), ":1 v");
}

TEST(Promotion, BySentinelsTransactionLetsTheOthersResume) {
  Fleet fleet;
  TestClient blocked = fleet.start(1).connect();
  TestClient waiting = fleet[1].connect();
  fleet.network.disk(Fleet::ip(2)).contents["/etc/f.conf"] = "replicaof 10.0.0.1 6379\n";
  fleet.network.start(Fleet::ip(2), "/etc/f.conf");
  fleet.start_replica(3, 1);
  fleet.start_replica(4, 2);
  blocked.run("BLPOP list 0");
  waiting.run("SET k v; WAIT 9 0");
  EXPECT_TRUE(fleet.converges(4, 1));
  EXPECT_EQ(fleet.run(2, "MULTI; SLAVEOF NO ONE; CONFIG REWRITE; CLIENT KILL TYPE normal; EXEC; SET new v"),
            "+OK +QUEUED +QUEUED +QUEUED *3 +OK +OK :0 +OK");
  EXPECT_THAT(fleet.network.disk(Fleet::ip(2)).contents["/etc/f.conf"], StartsWith("replicaof no one\n"));
  fleet.follow(3, 2);
  fleet.follow(1, 2);
  EXPECT_THAT(blocked.take(), StartsWith("-UNBLOCKED "));
  EXPECT_THAT(waiting.take(), StartsWith("-UNBLOCKED "));
  for (const int replica : {1, 3, 4}) {
    EXPECT_TRUE(fleet.converges(replica, 2));
  }
  EXPECT_EQ(fleet.syncs(2), "1/3");
  fleet.run(2, "REPLICAOF 10.0.0.7 1; CONFIG REWRITE");
  EXPECT_THAT(fleet.network.disk(Fleet::ip(2)).contents["/etc/f.conf"], StartsWith("replicaof 10.0.0.7 1\n"));
}

TEST(Replica, UsesNoMoreMemoryAsKeysAndFieldsComeAndExpire) {
  Fleet fleet;
  fleet.start(1).run("HSET big lasting " + std::string(100, 'v'));
  fleet.start_replica(2, 1);
  const auto used_after_churn = [&] {
    for (int round = 0; round < 100; ++round) {
      for (int number = 0; number < 30; ++number) {
        fleet[1].run(
            fmt::format("SET k{0} v PX 5; HSETEX h{0} PX 5 FIELDS 1 f v; HSETEX big PX 5 FIELDS 1 f{0} v", number));
      }
      fleet.network.run_ms(20);
    }
    EXPECT_TRUE(fleet.converges(2, 1));
    return std::stoll(fleet.info(2, "used_memory"));
  };
  const auto used_when_warm = used_after_churn();
  EXPECT_LT(used_after_churn(), used_when_warm + 8 * 1024);
}

TEST(Demotion, CountsTheWritesThatFollowItInATransaction) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1).run("REPLICAOF NO ONE");
  EXPECT_THAT(fleet.run(1, "MULTI; REPLICAOF 10.0.0.2 6379; SET stray v; EXEC"), EndsWith("*2 +OK +OK"));
  EXPECT_TRUE(fleet.converges(1, 2));
  EXPECT_EQ(fleet.syncs(2), "1/0");
}

}  // namespace
}  // namespace flywheel
