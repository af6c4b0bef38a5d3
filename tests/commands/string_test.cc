#include <gtest/gtest.h>

#include "flywheel/engine/sessions.h"
#include "flywheel/store/store.h"
#include "harness/behaviours.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

TEST(Strings, SetHonoursItsConditionsAndDeadlines) {
  expect_behaviours({
      {"NX on a present key", "SET k a", "SET k b NX GET; GET k", "$1\r\na\r\n$1\r\na\r\n"},
      {"XX on an absent key", "", "SET k b XX; EXISTS k", "$-1\r\n:0\r\n"},
      {"IFEQ", "SET k a", "SET k b IFEQ x; SET k b IFEQ a", "$-1\r\n+OK\r\n"},
      {"IFNE takes an absent key", "", "SET k b IFNE x", "+OK\r\n"},
      {"IFDEQ", "SET k a", "DIGEST k; SET k b IFDEQ E6C632B61E964E1F", "$16\r\ne6c632b61e964e1f\r\n+OK\r\n"},
      {"a bad digest gives one reply", "SET k a", "SET k b GET IFDEQ x",
       "-ERR must be exactly 16 hexadecimal characters\r\n"},
      {"two kinds of deadline", "", "SET k v EX 1 PX 1", kSyntaxErrorReply},
      {"a deadline that overflows", "", "SET k v EX 9223372036854775", "-ERR invalid expire time in 'set' command\r\n"},
      {"a deadline in the past deletes", "SET k a", "SET k b PXAT 1; DBSIZE", "+OK\r\n:0\r\n"},
      {"a plain SET drops the deadline", "SET k a EX 9", "SET k b; TTL k", "+OK\r\n:-1\r\n"},
      {"KEEPTTL", "SET k a PX 900", "SET k b KEEPTTL; PTTL k", "+OK\r\n:800\r\n", 100},
      {"any type is replaced", "RPUSH k a", "SET k b; TYPE k", "+OK\r\n+string\r\n"},
      {"but not read", "RPUSH k a", "SET k b GET", kWrongTypeReply},
      {"MSETNX is all or nothing", "SET b 1", "MSETNX a 2 b 2; MGET a b", ":0\r\n*2\r\n$-1\r\n$1\r\n1\r\n"},
      {"MSETEX", "", "MSETEX 2 a 1 b 2 NX PX 50; PTTL b", ":1\r\n:50\r\n"},
      {"GETEX", "SET k a", "GETEX k EX 5; TTL k; GETEX k PERSIST; TTL k", "$1\r\na\r\n:5\r\n$1\r\na\r\n:-1\r\n"},
      {"DELEX and DELIFEQ", "MSET a 1 b 1", "DELEX a IFNE 1; DELEX a IFEQ 1; DELIFEQ b 2; DELIFEQ b 1",
       ":0\r\n:1\r\n:0\r\n:1\r\n"},
  });
}

TEST(Strings, CountersRefuseWhatTheyCannotHold) {
  expect_behaviours({
      {"absent key starts at zero", "", "INCRBY n 5", ":5\r\n"},
      {"alive at its deadline", "SET n 7 PX 10", "INCRBY n 5; PTTL n", ":12\r\n:0\r\n", 10},
      {"gone just after it", "SET n 7 PX 10", "INCRBY n 5", ":5\r\n", 11},
      {"leading zero", "SET n 07", "INCR n", kNotAnIntegerReply},
      {"overflow", "SET n 9223372036854775807", "INCR n", "-ERR increment or decrement would overflow\r\n"},
      {"the lowest step", "", "DECRBY n -9223372036854775808; DBSIZE", "-ERR decrement would overflow\r\n:0\r\n"},
      {"floats", "SET n 10.5", "INCRBYFLOAT n 5.0e3", "$6\r\n5010.5\r\n"},
      {"infinity", "", "INCRBYFLOAT n inf; DBSIZE", "-ERR increment would produce NaN or Infinity\r\n:0\r\n"},
  });
}

TEST(Strings, PartsAreReadAndWritten) {
  expect_behaviours({
      {"ranges", "SET k hello", "GETRANGE k 1 -2; GETRANGE k 0 -100; GETRANGE k -1 -2",
       "$3\r\nell\r\n$1\r\nh\r\n$0\r\n\r\n"},
      {"an empty patch makes no key", "", "SETRANGE k 5 ''; DBSIZE", ":0\r\n:0\r\n"},
      {"growing into a block", "SET k ab EX 9", "SETRANGE k 99999 x; APPEND k y; GETRANGE k -2 -1; TTL k",
       ":100000\r\n:100001\r\n$2\r\nxy\r\n:9\r\n"},
      {"a copy does not change with its source", "SETRANGE a 99999 x; COPY a b", "SETRANGE a 99999 y; GETRANGE b -1 -1",
       ":100000\r\n$1\r\nx\r\n"},
      {"past the limit", "", "SETRANGE k 536870912 x; DBSIZE",
       "-ERR string exceeds maximum allowed size (proto-max-bulk-len)\r\n:0\r\n"},
      {"LCS", "MSET a xabyc b abzc", "LCS a b; LCS a b IDX MINMATCHLEN 2",
       "$3\r\nabc\r\n*4\r\n$7\r\nmatches\r\n*1\r\n*2\r\n*2\r\n:1\r\n:2\r\n*2\r\n:0\r\n:1\r\n$3\r\nlen\r\n:3\r\n"},
      {"LCS of long strings", "SETRANGE a 20000 x", "LCS a a",
       "-ERR Insufficient memory, transient memory for LCS exceeds proto-max-bulk-len\r\n"},
  });
}

TEST(Keys, DeadlinesFollowTheirOptions) {
  expect_behaviours({
      {"no deadline is the latest", "SET k v", "EXPIRE k 9 GT; EXPIRE k 9 LT; EXPIRE k 8 NX", ":0\r\n:1\r\n:0\r\n"},
      {"TTL rounds", "SET k v PX 1500", "TTL k; EXPIRETIME k", ":2\r\n:1800000002\r\n"},
      {"the last possible deadline", "SET k v", "PEXPIREAT k 9223372036854775807; PEXPIRETIME k; EXPIRETIME k",
       ":1\r\n:9223372036854775807\r\n:9223372036854776\r\n"},
      {"a past one deletes", "SET k v", "EXPIRE k -1; DBSIZE", ":1\r\n:0\r\n"},
      {"an option with a line break", "", "EXPIRE k 1 \"a\\r\\nb\\n\"", "-ERR Unsupported option a  b\r\n"},
      {"lapsed keys are not listed", "DEBUG SET-ACTIVE-EXPIRE 0; SET k v PX 1", "KEYS *; DBSIZE; RANDOMKEY; DBSIZE",
       "*0\r\n:1\r\n$-1\r\n:0\r\n", 2},
  });
}

TEST(Keys, AreRenamedMovedAndCopiedWithTheirDeadlines) {
  expect_behaviours({
      {"RENAME", "SET a 1 EX 9; RPUSH b x", "RENAME a b; TTL b; EXISTS a", "+OK\r\n:9\r\n:0\r\n"},
      {"to itself", "SET a 1", "RENAME a a; RENAMENX a a; RENAME x a", "+OK\r\n:0\r\n-ERR no such key\r\n"},
      {"the new name expires", "SET a 1 PX 50; RENAME a b", "DBSIZE", ":0\r\n", 60},
      {"MOVE", "SET a 1 EX 9", "MOVE a 1; MOVE a 1; SELECT 1; TTL a", ":1\r\n:0\r\n+OK\r\n:9\r\n"},
      {"COPY", "MSET a 1 b 2", "COPY a b; COPY a b REPLACE; COPY a a DB 16",
       ":0\r\n:1\r\n-ERR DB index is out of range\r\n"},
      {"SCAN by type", "SET a 1; RPUSH b x", "SCAN 0 TYPE LIST", "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nb\r\n"},
      {"a cursor from elsewhere", "SET a 1", "SCAN 18446744073709551615", "*2\r\n$1\r\n0\r\n*0\r\n"},
      {"idle time", "SET a 1", "OBJECT IDLETIME a; TOUCH a; OBJECT IDLETIME a", ":7\r\n:1\r\n:0\r\n", 7000},
  });
}

TEST(Set, KeepsABigValueWhereItArrived) {
  const std::string value = "<" + std::string(1'000'000, 'v') + ">";
  const std::string bulk = "$" + std::to_string(value.size()) + "\r\n" + value + "\r\n";
  const std::string request = "*3\r\n$3\r\nSET\r\n$1\r\nk\r\n" + bulk;
  struct Case {
    std::string_view behind, replies, later, later_replies;
  };
  const Case cases[] = {
      {"", "+OK\r\n", "GETRANGE k -2 -1", "$2\r\nv>\r\n"},
      {"APPEND k 0123456789\r\nECHO a\r\n", "+OK\r\n:1000012\r\n$1\r\na\r\n", "GETRANGE k -1 -1", "$1\r\n9\r\n"},
      {"DEL k\r\nECHO a\r\n", "+OK\r\n:1\r\n$1\r\na\r\n", "EXISTS k", ":0\r\n"},
      {"STRLEN", "+OK\r\n", " k; APPEND k 0123456789; GETRANGE k 0 0", ":1000002\r\n:1000012\r\n$1\r\n<\r\n"},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.behind);
    TestServer server;
    const Heap& heap = server.engine().store().heap();
    server.client().send_raw(request.substr(0, 65'536));
    EXPECT_EQ(server.client().send_raw(request.substr(65'536) + std::string(c.behind)), c.replies);
    if (c.behind.empty()) {
      EXPECT_LT(heap.pages().active_bytes() + heap.pages().dirty_bytes(), value.size() * 3 / 2) << "it was copied";
      EXPECT_EQ(server.run("GET k"), bulk);
    }
    EXPECT_EQ(server.run(c.later), c.later_replies);
    EXPECT_LT(server.engine().sessions().memory().bytes(), 10'000U);
    server.run("DEL k");
    EXPECT_EQ(server.engine().store().blobs().bytes(), 0U);
  }
}

}  // namespace
}  // namespace flywheel
