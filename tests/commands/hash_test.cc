#include <gtest/gtest.h>

#include <set>
#include <string>

#include "flywheel/base/text.h"
#include "harness/behaviours.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

constexpr std::string_view kAbc = "HSET h a 1 b two c 3.5";
constexpr std::string_view kOutOfRangeReply = "-ERR value is out of range\r\n";

void expect_in_both_forms(std::initializer_list<Behaviour> rows) {
  for (const std::string_view flags : {"", "--hash-max-listpack-entries 0"}) {
    SCOPED_TRACE(flags);
    expect_behaviours(rows, flags);
  }
}

TEST(HashCommands, SetReadAndDeleteFields) {
  expect_in_both_forms({
      {"counts new fields only", kAbc, "HSET h a 9 d 4 d 5; HMGET h a d", ":1\r\n*2\r\n$1\r\n9\r\n$1\r\n5\r\n"},
      {"the older form", "", "HMSET h a 1 b 2; HLEN h", "+OK\r\n:2\r\n"},
      {"a name without a value", "", "HSET h a 1 b; EXISTS h",
       "-ERR wrong number of arguments for 'hset' command\r\n:0\r\n"},
      {"empty name and value", "HSET h '' ''", "HGET h ''; HEXISTS h ''", "$0\r\n\r\n:1\r\n"},
      {"numbers keep their spelling", "HSET h 7 -0 07 007", "HMGET h 7 07", "*2\r\n$2\r\n-0\r\n$3\r\n007\r\n"},
      {"keeps the key's TTL", "HSET h a 1; EXPIRE h 50", "HSET h b 2; HDEL h a; TTL h", ":1\r\n:1\r\n:50\r\n"},
      {"only if absent", kAbc, "HSETNX h a 2; HSETNX h d 2; HGET h a", ":0\r\n:1\r\n$1\r\n1\r\n"},
      {"absent field", kAbc, "HGET h z; HEXISTS h z; HSTRLEN h z", "$-1\r\n:0\r\n:0\r\n"},
      {"absent key", "", "HGET h a; HMGET h a; HLEN h; HGETALL h; HDEL h a", "$-1\r\n*1\r\n$-1\r\n:0\r\n*0\r\n:0\r\n"},
      {"length of a number", "HSET h n -1000", "HSTRLEN h n", ":5\r\n"},
      {"deletes each once", kAbc, "HDEL h a a z; HLEN h", ":1\r\n:2\r\n"},
      {"the key goes with its last field", kAbc, "HDEL h a b c a; EXISTS h", ":3\r\n:0\r\n"},
      {"read and delete", "HSET h a 1", "HGETDEL h FIELDS 2 a a; EXISTS h", "*2\r\n$1\r\n1\r\n$-1\r\n:0\r\n"},
      {"a map in RESP3", "HSET h a 1; HELLO 3", "HGETALL h; HGETALL no; HGET h z",
       "%1\r\n$1\r\na\r\n$1\r\n1\r\n%0\r\n_\r\n"},
  });
}

TEST(HashCommands, Increment) {
  expect_in_both_forms({
      {"starts at zero", "", "HINCRBY h n -5; HINCRBY h n 7", ":-5\r\n:2\r\n"},
      {"not an integer", kAbc, "HINCRBY h c 1", "-ERR hash value is not an integer\r\n"},
      {"bad step leaves no key", "", "HINCRBY h n 1.5; EXISTS h",
       "-ERR value is not an integer or out of range\r\n:0\r\n"},
      {"overflow", kAbc, "HINCRBY h a 9223372036854775807; HGET h a",
       "-ERR increment or decrement would overflow\r\n$1\r\n1\r\n"},
      {"decimals", kAbc, "HINCRBYFLOAT h c 0.1; HINCRBYFLOAT h z 1e3", "$3\r\n3.6\r\n$4\r\n1000\r\n"},
      {"not a float", kAbc, "HINCRBYFLOAT h b 1; HINCRBYFLOAT h a x",
       "-ERR hash value is not a float\r\n-ERR value is not a valid float\r\n"},
      {"infinite step leaves no key", "", "HINCRBYFLOAT h n inf; EXISTS h", "-ERR value is NaN or Infinity\r\n:0\r\n"},
      {"infinite sum", "HSET h n inf", "HINCRBYFLOAT h n 1", "-ERR increment would produce NaN or Infinity\r\n"},
  });
}

TEST(HashCommands, PickAndScan) {
  expect_in_both_forms({
      {"one", "HSET h a 1", "HRANDFIELD h; HRANDFIELD no", "$1\r\na\r\n$-1\r\n"},
      {"no more than there are", "HSET h a 1", "HRANDFIELD h 9223372036854775807", "*1\r\n$1\r\na\r\n"},
      {"none", "HSET h a 1", "HRANDFIELD h 0; HRANDFIELD no -3", "*0\r\n*0\r\n"},
      {"repeats", "HSET h a 1", "HRANDFIELD h -2 WITHVALUES", "*4\r\n$1\r\na\r\n$1\r\n1\r\n$1\r\na\r\n$1\r\n1\r\n"},
      {"pairs in RESP3", "HSET h a 1; HELLO 3", "HRANDFIELD h 1 withvalues", "*1\r\n*2\r\n$1\r\na\r\n$1\r\n1\r\n"},
      {"bad option", kAbc, "HRANDFIELD h 1 WITHSCORES", kSyntaxErrorReply},
      {"too many pairs", kAbc, "HRANDFIELD h 9223372036854775807 WITHVALUES", kOutOfRangeReply},
      {"a reply without bound", kAbc, "HRANDFIELD h -9223372036854775807", kOutOfRangeReply},
      {"match", kAbc, "HSCAN h 0 MATCH b*", "*2\r\n$1\r\n0\r\n*2\r\n$1\r\nb\r\n$3\r\ntwo\r\n"},
      {"names alone", kAbc, "HSCAN h 0 NOVALUES MATCH c", "*2\r\n$1\r\n0\r\n*1\r\n$1\r\nc\r\n"},
      {"an absent key's options are not read", "", "HSCAN h 0 x", "*2\r\n$1\r\n0\r\n*0\r\n"},
      {"bad count", kAbc, "HSCAN h 0 COUNT 0", kSyntaxErrorReply},
      {"bad cursor", kAbc, "HSCAN h x", "-ERR invalid cursor\r\n"},
  });
}

TEST(HashCommands, SmallHashKeepsItsOrderUntilItOutgrowsTheSettings) {
  expect_behaviours(
      {
          {"order of insertion", "HSET h b 1 a 2; HSET h b 3", "HKEYS h; HVALS h",
           "*2\r\n$1\r\nb\r\n$1\r\na\r\n*2\r\n$1\r\n3\r\n$1\r\n2\r\n"},
          {"scanned whole", "HSET h b 1 a 2", "HSCAN h 7 COUNT 1 NOVALUES",
           "*2\r\n$1\r\n0\r\n*2\r\n$1\r\nb\r\n$1\r\na\r\n"},
          {"at both limits", "HSET h abcd 1 b 1234", "OBJECT ENCODING h", "$8\r\nlistpack\r\n"},
          {"one field more", "HSET h a 1 b 2; HSETNX h c 3", "OBJECT ENCODING h", "$9\r\nhashtable\r\n"},
          {"a long name", "HSET h abcde 1", "OBJECT ENCODING h", "$9\r\nhashtable\r\n"},
          {"a long sum", "HINCRBY h n 9999; HINCRBY h n 1", "OBJECT ENCODING h", "$9\r\nhashtable\r\n"},
          {"never back", "HSET h a 1 b 2 c 3; HDEL h a b", "OBJECT ENCODING h", "$9\r\nhashtable\r\n"},
          {"once asked for a TTL", "HSET h a 1; HEXPIRE h 9 FIELDS 1 z", "OBJECT ENCODING h", "$10\r\nlistpackex\r\n"},
      },
      "--hash-max-listpack-entries 2 --hash-max-listpack-value 4");
}

TEST(HashCommands, RefuseAnotherType) {
  TestServer server;
  server.run("SET h text");
  for (const std::string_view command :
       split("HSET h a 1,HMSET h a 1,HSETNX h a 1,HINCRBY h a 1,HINCRBYFLOAT h a 1,HDEL h a,HGETDEL h x y z,HGET h a,"
             "HMGET h a,HEXISTS h a,HSTRLEN h a,HLEN h,HGETALL h,HKEYS h,HVALS h,HRANDFIELD h 0,HSCAN h 0 x,"
             "HEXPIRE h w x y z,HPERSIST h x y z,HTTL h x y z,HGETEX h x y z,HSETEX h FIELDS 1 a 1",
             ',')) {
    EXPECT_EQ(server.run(command), kWrongTypeReply) << command;
  }
  EXPECT_EQ(server.run("GET h"), "$4\r\ntext\r\n");
}

TEST(HashCommands, CommandWithManyFieldsCrossesTheLimitAndKeepsTheirOrder) {
  TestServer server("--hash-max-listpack-entries 60");
  std::string pairs;
  std::string names;
  std::string values;
  for (int number = 10; number < 60; ++number) {
    pairs += " f" + std::to_string(number) + " " + std::to_string(number);
    names += " f" + std::to_string(number);
    values += "$2\r\n" + std::to_string(number) + "\r\n";
  }
  server.run("HSET h a 1 b 1 c 1 d 1 e 1 f 1 g 1 h 1 i 1 j 1 k 1 l 1 m 1 n 1 o 1");
  EXPECT_EQ(server.run("HSET h" + pairs + "; OBJECT ENCODING h"), ":50\r\n$9\r\nhashtable\r\n");
  EXPECT_EQ(server.run("HMGET h" + names + " z"), "*51\r\n" + values + "$-1\r\n");
  EXPECT_EQ(server.run("HDEL h" + names + names + "; HLEN h"), ":50\r\n:15\r\n");
}

TEST(HashCommands, ScanMeetsEveryLastingFieldWhileTheHashGrowsAndShrinks) {
  TestServer server;
  constexpr std::size_t kLasting = 600;
  for (std::size_t number = 0; number < kLasting; ++number) {
    server.call({"HSET", "h", "lasting" + std::to_string(number), "v"});
  }
  std::set<std::string> met;
  std::string cursor = "0";
  int pages = 0;
  int passing = 0;
  do {
    std::string page = server.call({"HSCAN", "h", cursor, "NOVALUES", "COUNT", "20"});
    std::erase(page, '\r');
    const std::vector<std::string_view> lines = split(page, '\n');
    cursor = lines[2];
    for (const std::string_view line : lines) {
      if (line.starts_with("lasting")) met.emplace(line);
    }
    for (int change = 0; change < 50; ++change) {
      if (pages < 25) {
        server.call({"HSET", "h", std::to_string(passing++), "v"});
      } else if (passing > 0) {
        server.call({"HDEL", "h", std::to_string(--passing)});
      }
    }
    ++pages;
  } while (cursor != "0");
  EXPECT_EQ(met.size(), kLasting);
  EXPECT_GT(pages, 40);
}

}  // namespace
}  // namespace flywheel
