// A primary: what it sends to replicas that the test plays, and what it tells its clients.

#include <gmock/gmock.h>

#include "flywheel/engine/feed.h"
#include "flywheel/engine/server_state.h"
#include "replication/fleet.h"

namespace flywheel {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr std::string_view kAtOnce = "--save \"\" --repl-diskless-sync-delay 0";

// Has sent PSYNC, and taken the snapshot.
TestClient attach(TestServer& primary) {
  TestClient replica = primary.connect();
  EXPECT_THAT(replica.run("PSYNC ? -1"), StartsWith("+FULLRESYNC "));
  return replica;
}

TEST(ReplicationCommands, ReplyAsRedisDoes) {
  struct Case {
    std::string_view given, command, reply;
  };
  constexpr std::string_view kReplica = "REPLICAOF 10.0.0.9 6379";
  constexpr std::string_view kStale = "CONFIG SET replica-serve-stale-data no; REPLICAOF 10.0.0.9 6379";
  constexpr std::string_view kLonely = "CONFIG SET min-replicas-to-write 1";
  constexpr std::string_view kNotANumber = "-ERR value is not an integer or out of range";
  constexpr std::string_view kNotASwitch = "-ERR value is out of range, value must between 0 and 1";
  constexpr std::string_view kReadOnly = "-READONLY You can't write against a read only replica.";
  constexpr std::string_view kDown =
      "-MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.";
  constexpr std::string_view kTooFew = "-NOREPLICAS Not enough good replicas to write.";
  const Case cases[] = {
      {"", "REPLCONF", "+OK"},
      {"", "REPLCONF a", "-ERR syntax error"},
      {"", "REPLCONF a b", "-ERR Unrecognized REPLCONF option: a"},
      {"", "REPLCONF listening-port 1 ip-address a capa eof capa unheard-of version 9.1.0", "+OK"},
      {"", "REPLCONF rdb-no-compress 1 rdb-no-checksum 1 SET-CLUSTER-NODE-ID a rdb-only 0", "+OK"},
      {"", "REPLCONF listening-port x", kNotANumber},
      {"", "REPLCONF rdb-only 2", kNotASwitch},
      {"", "REPLCONF version 9.1", "-ERR Unrecognized version format: 9.1"},
      {"", "REPLCONF rdb-filter-only x", "-ERR Unsupported rdb-filter-only option: x"},
      {"", "REPLCONF ACK 1; REPLCONF GETACK *; PING", "+PONG"},
      {"REPLCONF rdb-filter-only functions", "SYNC", "-ERR Filtered replica requires EOF capability"},
      {"", "PING; SYNC", "+PONG -ERR SYNC and PSYNC are invalid with pending output"},
      {"MULTI", "PSYNC ? -1", "-ERR Command not allowed inside a transaction"},
      {"", "PSYNC a b", kNotANumber},
      {"", "PSYNC a 1 FAILOVER", "-ERR PSYNC FAILOVER can't be sent to a master."},
      {kReplica, "PSYNC a 1 FAILOVER", "-ERR PSYNC FAILOVER replid must match my replid."},
      {kReplica, "PSYNC ? -1", "-NOMASTERLINK Can't SYNC while not connected with my master"},
      {"", "WAIT 0 0; WAIT -1 0; WAITAOF 0 0 0", ":0 :0 *2 :0 :0"},
      {"", "MULTI; WAIT 1 0; WAITAOF 0 1 0; EXEC", "+OK +QUEUED +QUEUED *2 :0 *2 :0 :0"},
      {"", "WAIT x 0", kNotANumber},
      {"", "WAIT 0 x", "-ERR timeout is not an integer or out of range"},
      {"", "WAIT 0 -1", "-ERR timeout is negative"},
      {"", "WAITAOF 2 0 0", kNotASwitch},
      {"", "WAITAOF 0 x 0", "-ERR value is out of range, must be positive"},
      {"", "WAITAOF 1 0 0", "-ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled."},
      {kReplica, "WAIT 0 0", "-ERR WAIT cannot be used with replica instances. Please also note..."},
      {kReplica, "WAITAOF 0 0 0", "-ERR WAITAOF cannot be used with replica instances. Please also note..."},
      {"", "FAILOVER", "-ERR FAILOVER requires connected replicas."},
      {"", "FAILOVER ABORT", "-ERR No failover in progress."},
      {"", "FAILOVER ABORT x; FAILOVER TIMEOUT 1 TIMEOUT 1", "-ERR syntax error -ERR syntax error"},
      {"", "FAILOVER TIMEOUT 0", "-ERR FAILOVER timeout must be greater than 0"},
      {"", "FAILOVER TO a x", kNotANumber},
      {kReplica, "FAILOVER", "-ERR FAILOVER is not valid when server is a replica."},
      {"", "REPLICAOF no one; ROLE", "+OK *3 master :0 *0"},
      {"", "REPLICAOF a x; SLAVEOF a 65536", "-ERR Invalid master port -ERR Invalid master port"},
      {"", "REPLICAOF \"a\\nb\" 1", "-ERR Invalid master host"},
      {kReplica, kReplica, "+OK Already connected to specified master"},
      {kReplica, "ROLE; CONFIG GET replicaof", "*5 slave 10.0.0.9 :6379 connecting :-1 *2 replicaof 10.0.0.9 6379"},
      {kReplica, "SET k v", kReadOnly},
      {kReplica, "GET k; PUBLISH c m", "$-1 :0"},
      {kReplica, "CONFIG SET replica-read-only no; SET k v", "+OK +OK"},
      {kReplica, "SLAVEOF NO ONE; SET k v", "+OK +OK"},
      {kStale, "GET k", kDown},
      {kLonely, "SET k v", kTooFew},
      {kLonely, "CONFIG SET min-replicas-max-lag 0; SET k v", "+OK +OK"},
      {kReplica, R"x(EVAL "return redis.call('get', 'k')" 0)x", "$-1"},
      {kReplica, R"x(EVAL "return redis.call('set', 'k', 1)" 0)x",
       "-READONLY You can't write against a read only replica. script: ..."},
      {kReplica, R"x(EVAL "#!lua\nreturn 1" 0)x", kReadOnly},
      {kReplica, R"x(EVAL "#!lua flags=no-writes\nreturn 1" 0)x", ":1"},
      {kStale, R"x(EVAL "return 1" 0)x", kDown},
      {kStale, R"x(EVAL "#!lua flags=no-writes\nreturn 1" 0)x", kDown},
      {kStale, R"x(EVAL "#!lua flags=no-writes,allow-stale\nreturn redis.call('echo', 'a')" 0)x", "a"},
      {kStale, R"x(EVAL "#!lua flags=no-writes,allow-stale\nreturn redis.call('get', 'k')" 0)x",
       "-ERR Can not execute the command on a stale replica script: ..."},
      {kLonely, R"x(EVAL "#!lua\nreturn 1" 0)x", kTooFew},
      {kLonely, R"x(EVAL "return redis.call('set', 'k', 1)" 0)x",
       "-NOREPLICAS Not enough good replicas to write. script: ..."},
  };
  for (const auto& [given, command, reply] : cases) {
    SCOPED_TRACE(command);
    Fleet fleet;
    fleet.start(1).run(given);
    if (reply.ends_with("...")) {
      EXPECT_THAT(fleet.run(1, command), StartsWith(std::string(reply.substr(0, reply.size() - 3))));
    } else {
      EXPECT_EQ(fleet.run(1, command), reply);
    }
  }
}

TEST(ReplicationCommands, LeaveRolesToTheClusterInClusterMode) {
  Fleet fleet;
  fleet.start(1, "--cluster-enabled yes");
  EXPECT_EQ(fleet.run(1, "REPLICAOF NO ONE; FAILOVER"),
            "-ERR REPLICAOF not allowed in cluster mode. "
            "-ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.");
  EXPECT_THROW(fleet.start(2, "--cluster-enabled yes --replicaof 10.0.0.1 6379"), std::invalid_argument);
}

TEST(Primary, RefusesScriptsThatWriteWhileItsDiskFails) {
  TestServer server(kAtOnce);
  server.engine().state().bar_writes(ServerState::WriteBar::kAppendFailed, "MISCONF No room");
  EXPECT_EQ(server.run(R"x(EVAL "#!lua\nreturn 1" 0)x"), "-MISCONF No room\r\n");
  EXPECT_THAT(server.run(R"x(EVAL "return redis.call('del', 'k')" 0)x"), StartsWith("-MISCONF No room script: "));
}

TEST(Primary, ServesNoSyncWhileItWithholdsItsData) {
  TestServer server(kAtOnce);
  server.engine().state().set_withholding(true);
  EXPECT_THAT(server.run("PSYNC ? -1"), StartsWith("-LOADING "));
  EXPECT_THAT(server.run("SYNC"), StartsWith("-LOADING "));
}

TEST(Primary, EncodesNothingWithoutABacklog) {
  TestServer server(std::string(kAtOnce) + " --repl-backlog-ttl 5");
  const auto encodes = [&] { return server.engine().feed().wants(Feed::Topic::kEffects); };
  TestClient copier = server.connect();
  copier.run("REPLCONF rdb-only 1");
  EXPECT_THAT(copier.run("SYNC"), HasSubstr("\r\nREDIS0011"));
  EXPECT_FALSE(copier.is_open());
  EXPECT_FALSE(encodes());
  attach(server).close();
  server.advance_ms(4000);
  EXPECT_TRUE(encodes());
  server.advance_ms(2000);
  EXPECT_FALSE(encodes());
}

TEST(Primary, SendsOnlyEffects) {
  TestServer server(kAtOnce);
  server.run(R"x(EVAL "for i = 1, 20000 do redis.call('hset', 'huge', i, i) end" 0)x");
  TestClient replica = attach(server);
  EXPECT_THAT(server.run("INFO clients"), HasSubstr("connected_clients:1\r"));
  server.run(R"x(EVAL "redis.call('hset', 'huge', 7, 'new')" 0; GET k; DEL absent; MULTI; SET a 1; SET b 2; EXEC)x");
  EXPECT_EQ(replica.take(), stream_of("SELECT 0; hset huge 7 new; MULTI; SET a 1; SET b 2; EXEC"));
  server.advance_ms(10'000);
  EXPECT_EQ(replica.take(), stream_of("PING"));
}

TEST(Primary, ContinuesOnlyWhatItsBacklogHolds) {
  Fleet fleet;
  TestServer& server = fleet.start(1, "--repl-diskless-sync-delay 0 --repl-backlog-size 40");
  attach(server).close();
  server.run("SET a 1; SET b 2");
  const std::string id = fleet.info(1, "master_replid");
  const std::string stream = stream_of("SELECT 0; SET a 1; SET b 2");
  const auto ask = [&](const std::string& asked_id, std::size_t next_offset) {
    TestClient replica = server.connect();
    replica.run("REPLCONF capa psync2");
    return replica.run("PSYNC " + asked_id + " " + std::to_string(next_offset));
  };
  const std::size_t oldest = stream.size() - 39;
  EXPECT_EQ(fleet.info(1, "repl_backlog_first_byte_offset"), std::to_string(oldest));
  EXPECT_EQ(ask(id, oldest), "+CONTINUE " + id + "\r\n" + stream.substr(oldest - 1));
  EXPECT_EQ(ask(id, stream.size() + 1), "+CONTINUE " + id + "\r\n");
  EXPECT_EQ(server.connect().run("PSYNC " + id + " " + std::to_string(stream.size() + 1)), "+CONTINUE\r\n");
  const std::string full = "+FULLRESYNC " + id + " " + std::to_string(stream.size()) + "\r\n$";
  EXPECT_THAT(ask(id, oldest - 1), StartsWith(full));
  EXPECT_THAT(ask(id, stream.size() + 2), StartsWith(full));
  EXPECT_THAT(ask(std::string(40, 'a'), oldest), StartsWith(full));
  EXPECT_EQ(fleet.syncs(1) + "/" + fleet.info(1, "sync_partial_err"), "4/3/3");
}

TEST(Primary, HoldsTheStreamBehindAnEndMarkUntilItIsAcknowledged) {
  TestServer server(kAtOnce);
  TestClient replica = server.connect();
  replica.run("REPLCONF capa eof");
  const std::string sent = replica.run("PSYNC ? -1");
  EXPECT_THAT(sent, EndsWith(sent.substr(sent.find("$EOF:") + 5, 40)));
  server.run("SET k v");
  EXPECT_EQ(replica.take(), "");
  EXPECT_EQ(replica.run("REPLCONF ACK 0"), stream_of("SELECT 0; SET k v"));
}

TEST(Primary, WritesTheDialectThatAReplicaReads) {
  const std::pair<std::string, std::string> cases[] = {
      {"version 9.1.0", "\r\nVALKEY080"},
      {"capa rdb-channel-repl", "\r\nREDIS0012"},
      {"capa flywheel", "\r\nVALKEY080"},
      {"rdb-only 1", "\r\nVALKEY080"},
      {"version 8.1.0", "-NOMASTERLINK The data has hash fields with a TTL"},
      {"capa psync2", "-NOMASTERLINK The data has hash fields with a TTL"},
  };
  for (const auto& [option, expected] : cases) {
    TestServer server(kAtOnce);
    server.run("HSETEX h EX 100 FIELDS 1 f v");
    TestClient replica = server.connect();
    replica.run("REPLCONF " + option);
    EXPECT_THAT(replica.run("PSYNC ? -1"), HasSubstr(expected)) << option;
  }
}

TEST(Primary, WritesNewerCommandsInTheWordsOfRedis72) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"MSETEX 2 c 1 d 2 NX", "MSET c 1 d 2"},
      {"BITOP DIFF c a b", "SET c @"},
      {"BITOP ONE a absent", "DEL a"},
      {"BITOP OR c a b", "BITOP OR c a b"},
      {"XGROUP CREATE s g 0 ENTRIESREAD 9", "XGROUP CREATE s g 0 MKSTREAM ENTRIESREAD 1"},
  };
  for (const auto& [command, effect] : cases) {
    TestServer server(kAtOnce);
    server.run("MSET a A b 1; XADD s 1 f v");
    TestClient replica = attach(server);
    server.run(command);
    EXPECT_EQ(replica.take(), stream_of("SELECT 0") + stream_of(effect)) << command;
  }
}

TEST(Primary, SendsNoReplicaWhatItWouldSkip) {
  struct Case {
    std::string option, command;
    bool is_understood;
  };
  const Case cases[] = {
      {"capa psync2", "HEXPIRE h 9 FIELDS 1 f; HPERSIST h FIELDS 1 f", false},
      {"version 9.0.0", "HEXPIRE h 9 FIELDS 1 f", true},
      {"version 9.0.0", "XTRIM s MAXLEN 0 DELREF", false},
      {"version 9.0.0", "XADD s ACKED MAXLEN 1 2 f v", false},
      {"version 9.0.0", "XADD s KEEPREF MAXLEN 1 2 f v", true},
      {"version 9.0.0", "zunionstore z 1 set aggregate count", false},
      {"capa rdb-channel-repl", "XTRIM s MAXLEN 0 DELREF", true},
      {"capa flywheel", "XTRIM s MAXLEN 0 DELREF", true},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.option + ": " + c.command);
    TestServer server(kAtOnce);
    server.run("HSET h f v; XADD s 1 f v; SADD set a");
    TestClient replica = server.connect();
    replica.run("REPLCONF " + c.option);
    const std::string id = replica.run("PSYNC ? -1").substr(std::string_view("+FULLRESYNC ").size(), 40);
    server.run(c.command);
    EXPECT_EQ(replica.take().empty(), !c.is_understood);

    TestClient again = server.connect();
    again.run("REPLCONF " + c.option);
    EXPECT_THAT(again.run("PSYNC " + id + " 1"), StartsWith(c.is_understood ? "+CONTINUE" : "+FULLRESYNC"));
  }
}

TEST(Primary, SendsNoReplicaWhatItWouldSkipOfAnotherPrimarysStream) {
  Fleet fleet;
  fleet.start(1).run("XADD s 1 f v");
  TestServer& middle = fleet.start_replica(2, 1, "--repl-diskless-sync-delay 0");
  TestClient chained = attach(middle);
  fleet.run(1, "SET k v");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_THAT(chained.take(), EndsWith(stream_of("SET k v")));
  const std::string resume = "PSYNC " + fleet.info(1, "master_replid") + " " +
                             std::to_string(std::stoi(fleet.info(1, "master_repl_offset")) + 1);
  fleet.run(1, "XTRIM s MAXLEN 0 DELREF");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(chained.take(), "");
  EXPECT_TRUE(fleet.logged(2, "it would not understand DELREF"));
  fleet.run(2, "REPLICAOF NO ONE");
  EXPECT_THAT(middle.connect().run(resume), StartsWith("+FULLRESYNC"));
  TestClient able = middle.connect();
  able.run("REPLCONF capa flywheel");
  EXPECT_THAT(able.run(resume), StartsWith("+CONTINUE"));
}

TEST(Primary, PutsNoReplyIntoAReplicasStream) {
  TestServer server(kAtOnce);
  TestClient replica = attach(server);
  const std::string stream = replica.run("WAIT 9 10");
  server.advance_ms(20);
  server.run("SET k v");
  EXPECT_EQ(stream + replica.take(), stream_of("REPLCONF GETACK *; SELECT 0; SET k v"));
}

TEST(Primary, WaitsBrieflyForReplicasToShareASnapshot) {
  TestServer server("--save \"\" --repl-diskless-sync-max-replicas 3");
  TestClient replicas[] = {server.connect(), server.connect(), server.connect(), server.connect()};
  for (TestClient& replica : replicas) {
    replica.run("REPLCONF capa eof");
  }
  EXPECT_EQ(replicas[0].run("PSYNC ? -1") + replicas[1].run("PSYNC ? -1"), "");
  const std::string shared = replicas[2].run("PSYNC ? -1");
  EXPECT_THAT(shared, HasSubstr("$EOF:"));
  EXPECT_EQ(replicas[0].take(), shared);
  EXPECT_EQ(replicas[1].take(), shared);
  EXPECT_EQ(replicas[3].run("PSYNC ? -1"), "");
  server.advance_ms(50);
  EXPECT_THAT(replicas[3].take(), HasSubstr("$EOF:"));
}

TEST(Primary, SyncsFiveReplicasAtOnceUnderWrites) {
  Fleet fleet;
  fleet.start(1).run("DEBUG POPULATE 5000");
  for (int number = 2; number <= 6; ++number) {
    fleet.network.start(Fleet::ip(number), "--save \"\" --replicaof 10.0.0.1 6379");
  }
  for (int step = 0; step < 100; ++step) {
    fleet.run(1, "APPEND key:" + std::to_string(step) + " more");
    fleet.network.run_ms(1);
  }
  for (int number = 2; number <= 6; ++number) {
    EXPECT_TRUE(fleet.converges(number, 1));
  }
  EXPECT_EQ(fleet.syncs(1), "5/0");
}

TEST(Wait, AsksOnceAndCountsOnlyThoseWhoHaveTheClientsWrite) {
  TestServer server(kAtOnce);
  TestClient first = attach(server);
  TestClient second = attach(server);
  TestClient other = server.connect();
  const std::string write = stream_of("SELECT 0; SET k v");
  const std::string offset = std::to_string(write.size());
  EXPECT_EQ(server.run("SET k v; WAIT 2 1000"), "+OK\r\n");
  EXPECT_EQ(other.run("WAIT 2 0"), "");
  EXPECT_EQ(first.take(), write + stream_of("REPLCONF GETACK *"));
  first.run("REPLCONF ACK " + offset);
  second.run("REPLCONF ACK " + std::to_string(write.size() - 1));
  EXPECT_EQ(other.take(), ":2\r\n");
  EXPECT_EQ(server.client().take(), "");
  server.advance_ms(1000);
  EXPECT_EQ(server.client().take(), ":1\r\n");

  EXPECT_EQ(server.run("WAITAOF 0 1 0"), "");
  first.run("REPLCONF ACK " + offset + " FACK 1");
  EXPECT_EQ(server.client().take(), "");
  first.run("REPLCONF ACK " + offset + " FACK " + offset);
  EXPECT_EQ(flattened(server.client().take()), "*2 :0 :1");
}

TEST(Wait, LeavesTheOffsetAloneWhileWritesArePaused) {
  TestServer server(kAtOnce);
  TestClient replica = attach(server);
  server.connect().run("CLIENT PAUSE 20000 WRITE");
  server.run("WAIT 1 0");
  server.advance_ms(19'000);
  EXPECT_EQ(replica.take(), "");
  server.advance_ms(1000);
  EXPECT_EQ(replica.take(), stream_of("PING; REPLCONF GETACK *"));
}

TEST(Wait, TakesOneRoundTrip) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  fleet.start_replica(3, 1);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(fleet.run(1, "SET k v; WAIT 2 0"), "+OK");
    fleet.network.run_ms(1);
    EXPECT_EQ(fleet[1].client().take(), ":2\r\n");
  }
}

TEST(Primary, RefusesWritesAndThenDisconnectsWhenAReplicaFallsSilent) {
  Fleet fleet;
  fleet.start(1, "--min-replicas-to-write 1 --min-replicas-max-lag 2 --repl-timeout 20");
  fleet.start_replica(2, 1);
  ASSERT_TRUE(fleet.reaches(1, "min_slaves_good_slaves", "1"));
  fleet.network.run_ms(30'000);
  EXPECT_EQ(fleet.run(1, "SET k v"), "+OK");
  fleet.network.freeze(Fleet::ip(2));
  fleet.network.run_ms(3200);
  EXPECT_THAT(fleet.run(1, "SET k v"), StartsWith("-NOREPLICAS "));
  EXPECT_EQ(fleet.info(1, "connected_slaves"), "1");
  EXPECT_TRUE(fleet.reaches(1, "connected_slaves", "0", 18'000));
  fleet.network.thaw(Fleet::ip(2));
  EXPECT_TRUE(fleet.eventually([&] { return fleet.run(1, "SET k v") == "+OK"; }));
  EXPECT_EQ(fleet.syncs(1), "1/1");
}

void write_mebibytes(Fleet& fleet, int count) {
  for (int index = 0; index < count; ++index) {
    fleet[1].call({"SET", "big", std::string(1 << 20, static_cast<char>('a' + index % 26))});
    fleet.network.run_ms(5);
  }
}

TEST(Primary, KeepsOnDiskWhatAReplicaHasYetToReceiveUpToALimit) {
  Fleet fleet;
  fleet.start(1, "--client-output-buffer-limit replica 64kb 0 0 --flywheel-repl-buffer-limit 30mb");
  fleet.start_replica(2, 1);
  fleet.start_replica(3, 1);
  fleet.network.freeze(Fleet::ip(2));
  write_mebibytes(fleet, 24);
  EXPECT_TRUE(fleet.converges(3, 1));
  EXPECT_NE(fleet.info(1, "flywheel_replication_disk_bytes"), "0");
  EXPECT_LT(std::stoi(fleet.info(1, "mem_total_replication_buffers")), 19 << 20);
  fleet.network.thaw(Fleet::ip(2));
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.syncs(1), "2/0");

  fleet.network.freeze(Fleet::ip(2));
  write_mebibytes(fleet, 34);
  EXPECT_TRUE(fleet.logged(1, "further behind than 'flywheel-repl-buffer-limit'"));
  EXPECT_EQ(fleet.info(1, "connected_slaves"), "1");
  fleet.network.thaw(Fleet::ip(2));
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.syncs(1), "3/0");
}

TEST(Primary, GivesUpAReplicaWhoseStreamFindsNoRoomOnDisk) {
  Fleet fleet;
  fleet.start(1, "--client-output-buffer-limit replica 1mb 0 0").host().files().capacity_bytes = 0;
  fleet.start_replica(2, 1);
  fleet.network.freeze(Fleet::ip(2));
  write_mebibytes(fleet, 20);
  EXPECT_TRUE(fleet.reaches(1, "connected_slaves", "0"));
  fleet.network.thaw(Fleet::ip(2));
  EXPECT_TRUE(fleet.converges(2, 1));
}

TEST(Primary, HoldsWritesForASlowDiskButNotForLong) {
  Fleet fleet;
  TestServer& primary = fleet.start(1, "--client-output-buffer-limit replica 1mb 0 0");
  fleet.start_replica(2, 1);
  fleet.network.freeze(Fleet::ip(2));
  const auto outrun_the_disk = [&] {
    primary.host().workers_stalled = true;
    primary.call({"SET", "big", std::string(30 << 20, 'v')});
    EXPECT_EQ(primary.run("INCR n"), "");
  };
  outrun_the_disk();
  fleet.network.run_ms(900);
  primary.host().workers_stalled = false;
  fleet.network.run_ms(10);
  EXPECT_EQ(primary.client().take(), ":1\r\n");
  EXPECT_EQ(fleet.info(1, "connected_slaves"), "1");
  outrun_the_disk();
  fleet.network.run_ms(1200);
  EXPECT_EQ(primary.client().take(), ":2\r\n");
  EXPECT_EQ(fleet.info(1, "connected_slaves"), "0");
}

TEST(Primary, IsNotHeldUpByOneSlowReaderOfASnapshot) {
  Fleet fleet;
  fleet.start(1, "--rdbcompression no").run("DEBUG POPULATE 200 key 100000");
  FakePeer stalled;
  stalled.connect(fleet.network.links(Fleet::ip(9)), {.host = Fleet::ip(1), .port = 6379});
  stalled.link->send("REPLCONF capa eof capa flywheel\r\n");
  fleet.network.run_ms(1);
  stalled.link->send("PSYNC ? -1\r\n");
  stalled.link->set_reading(false);
  fleet.start_replica(2, 1);
  EXPECT_THAT(fleet.info(1, "slave0"), HasSubstr("state=send_bulk"));
  EXPECT_NE(fleet.info(1, "flywheel_replication_disk_bytes"), "0");
  EXPECT_TRUE(fleet.reaches(1, "connected_slaves", "1", 62'000));
  EXPECT_EQ(fleet.info(1, "flywheel_replication_disk_bytes"), "0");
}

TEST(Primary, WaitsForItsReplicasBeforeItStops) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  fleet.network.partition(Fleet::ip(1), Fleet::ip(2));
  fleet.run(1, "SET last word; SHUTDOWN");
  fleet.network.run_ms(2000);
  EXPECT_TRUE(fleet.network.is_running(Fleet::ip(1)));
  fleet.network.heal();
  fleet.network.run_ms(50);
  EXPECT_FALSE(fleet.network.is_running(Fleet::ip(1)));
  EXPECT_EQ(fleet.run(2, "GET last"), "word");
}

TEST(Failover, ChangesPlacesWithoutLossOrAFullSync) {
  Fleet fleet;
  TestClient writer = fleet.start(1).connect();
  fleet.start_replica(2, 1);
  fleet.start_replica(3, 1);
  EXPECT_EQ(fleet.run(1, "FAILOVER FORCE; FAILOVER TO 10.0.0.3 1"),
            "-ERR FAILOVER with force option requires both a timeout and target HOST and IP. "
            "-ERR FAILOVER target HOST and PORT is not a replica.");
  EXPECT_EQ(fleet.run(1, "SET k v; FAILOVER TO 10.0.0.3 6379; FAILOVER; REPLICAOF NO ONE"),
            "+OK +OK -ERR FAILOVER already in progress. -ERR REPLICAOF not allowed while failing over.");
  EXPECT_EQ(fleet.info(1, "master_failover_state"), "waiting-for-sync");
  EXPECT_EQ(writer.run("SET late v"), "");
  fleet.network.run_ms(30);
  EXPECT_THAT(writer.take(), StartsWith("-READONLY "));
  EXPECT_EQ(fleet.run(3, "GET k; SET new v"), "v +OK");
  EXPECT_TRUE(fleet.converges(1, 3));
  EXPECT_TRUE(fleet.converges(2, 3));
  EXPECT_EQ(fleet.syncs(1) + " " + fleet.syncs(3), "2/1 0/1");
  EXPECT_EQ(fleet.info(1, "master_failover_state"), "no-failover");
}

TEST(Failover, EndsAsItsOptionsSayWhenTheTargetIsBehind) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1);
  fleet.network.freeze(Fleet::ip(2));
  fleet.run(1, "SET k 1; FAILOVER TIMEOUT 100");
  fleet.network.run_ms(101);
  EXPECT_EQ(fleet.run(1, "INCR k; FAILOVER; FAILOVER ABORT; INCR k"), ":2 +OK +OK :3");
  fleet.run(1, "FAILOVER TO 10.0.0.2 6379 FORCE TIMEOUT 100");
  fleet.network.run_ms(101);
  EXPECT_EQ(fleet.info(1, "role") + " " + fleet.info(1, "master_failover_state"), "slave failover-in-progress");
  fleet.network.thaw(Fleet::ip(2));
  EXPECT_TRUE(fleet.converges(1, 2));
  EXPECT_EQ(fleet.info(2, "role"), "master");
}

TEST(Failover, IsGivenUpIfTheTargetRefuses) {
  Fleet fleet;
  fleet.start(1);
  fleet.start_replica(2, 1).run("ACL SETUSER default -psync");
  fleet.run(1, "FAILOVER");
  EXPECT_TRUE(fleet.eventually([&] { return fleet.logged(1, "its target has refused"); }));
  EXPECT_EQ(fleet.run(1, "SET k v"), "+OK");
  EXPECT_TRUE(fleet.converges(2, 1));
  EXPECT_EQ(fleet.syncs(1), "1/1");
}

}  // namespace
}  // namespace flywheel
