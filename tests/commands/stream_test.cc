#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "flywheel/base/random.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/feed.h"
#include "flywheel/engine/session.h"
#include "harness/behaviours.h"
#include "harness/long_form.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

// RESP from a short notation: [an array], {a map}, :integers, the nulls $-1, *-1 and _, and other words as bulk
// strings.
std::string resp(std::string_view text) {
  struct Aggregate {
    std::string items;
    std::size_t count = 0;
  };
  std::vector<Aggregate> open(1);
  while (!text.empty()) {
    const std::string word(text.substr(0, std::max<std::size_t>(text.find_first_of(" []{}"), 1)));
    const bool is_mark = std::string_view(" []{}").find(text[0]) != std::string_view::npos;
    const char first = text[0];
    text.remove_prefix(is_mark ? 1 : word.size());
    if (first == '[' || first == '{') open.emplace_back();
    if (is_mark && first != ']' && first != '}') continue;
    std::string item = word + "\r\n";
    if (is_mark) {
      const Aggregate& closed = open.back();
      item = first == ']' ? "*" + std::to_string(closed.count) : "%" + std::to_string(closed.count / 2);
      item += "\r\n" + closed.items;
      open.pop_back();
    } else if (std::string_view(":$*_").find(first) == std::string_view::npos) {
      item = "$" + std::to_string(word.size()) + "\r\n" + item;
    }
    open.back().items += item;
    ++open.back().count;
  }
  return open[0].items;
}

const std::string kThree = "XADD s 1 a x; XADD s 2 a y; XADD s 3 b z";
// Consumer c has the first two entries pending.
const std::string kRead = kThree + "; XGROUP CREATE s g 0; XREADGROUP GROUP g c COUNT 2 STREAMS s >";
const std::string kLargest = "18446744073709551615";
constexpr std::string_view kInvalidId = "-ERR Invalid stream ID specified as stream command argument\r\n";
constexpr std::string_view kNotAbove =
    "-ERR The ID specified in XADD is equal or smaller than the target stream top item\r\n";

TEST(StreamCommands, AddAndRead) {
  expect_behaviours({
      {"ids follow the clock", "", "XADD s * a 1; XADD s * a 1", resp("1800000000005-0 1800000000005-1"), 5},
      {"and never go back", "XADD s 1900000000000-" + kLargest + " a 1", "XADD s * a 1", resp("1900000000001-0")},
      {"open sequence", "", "XADD s 0-* a 1; XADD s 0-* a 1; XADD s 4-* a 1", resp("0-1 0-2 4-0")},
      {"no sequence left", "XADD s 5-" + kLargest + " a 1", "XADD s 5-* a 1", kNotAbove},
      {"a deleted id stays used", kThree + "; XDEL s 3", "XADD s 3 a 1", kNotAbove},
      {"no id left", "XADD s " + kLargest + "-" + kLargest + " a 1", "XADD s * a 1",
       "-ERR The stream has exhausted the last possible ID, unable to add more items\r\n"},
      {"a bad id leaves no key", "", "XADD s 1-x a 1; EXISTS s", std::string(kInvalidId) + ":0\r\n"},
      {"id 0-0", "", "XADD s 0 a 1", "-ERR The ID specified in XADD must be greater than 0-0\r\n"},
      {"loose spellings", "", "XADD s +06-+1 a 1; XADD s \" 7\" a 1", resp("6-1 7-0")},
      {"odd fields", "", "XADD s * a 1 b", "-ERR wrong number of arguments for 'xadd' command\r\n"},
      {"NOMKSTREAM", "", "XADD s NOMKSTREAM * a 1; EXISTS s", resp("$-1 :0")},
      {"wrong type", "SET s 1", "XADD s * a 1", kWrongTypeReply},
      {"fields keep order and spelling", "XADD s 1 b 01 a -7 b 2", "XRANGE s - +", resp("[[1-0 [b 01 a -7 b 2]]]")},
      {"exclusive range", kThree, "XRANGE s (1-0 (3-0", resp("[[2-0 [a y]]]")},
      {"reverse", kThree, "XREVRANGE s + - COUNT 2", resp("[[3-0 [b z]] [2-0 [a y]]]")},
      {"count of zero", kThree, "XRANGE s - + COUNT 0; XRANGE none - + COUNT 0", resp("*-1 []")},
      {"nothing below 0-0", "", "XRANGE s - (0-0", "-ERR invalid end ID for the interval\r\n"},
      {"only streams with news", kThree, "XREAD COUNT 1 STREAMS none s 0 1", resp("[[s [[2-0 [a y]]]]]")},
      {"the last entry left", kThree + "; XDEL s 3", "XREAD STREAMS s +", resp("[[s [[2-0 [a y]]]]]")},
      {"RESP3", kThree + "; HELLO 3", "XREAD STREAMS s 2; XREAD STREAMS s $", resp("{s [[3-0 [b z]]]} _")},
      {"an empty stream stays", kThree, "XDEL s 1 2 3 3; XLEN s; EXISTS s", resp(":3 :0 :1")},
      {"one bad id deletes none", kThree, "XDEL s 1 x; XLEN s", std::string(kInvalidId) + ":3\r\n"},
      {"XSETID", kThree, "XSETID s 9-9; XADD s 9-* a 1", "+OK\r\n" + resp("9-10")},
      {"XSETID below an entry", kThree, "XSETID s 2",
       "-ERR The ID specified in XSETID is smaller than the target stream top item\r\n"},
  });
}

TEST(StreamCommands, Trim) {
  const std::string seven = kThree + "; XADD s 4 a 1; XADD s 5 a 1; XADD s 6 a 1; XADD s 7 a 1";
  const std::string second_pending =
      seven + "; XGROUP CREATE s g 0; XREADGROUP GROUP g c COUNT 5 STREAMS s >" + "; XACK s g 1 3 4 5";
  expect_behaviours(
      {
          {"exact", seven, "XTRIM s MAXLEN 5; XTRIM s MINID = 7", resp(":2 :4")},
          {"whole chunks only", seven, "XTRIM s MAXLEN ~ 5; XTRIM s MAXLEN ~ 2; XTRIM s MINID ~ 6", resp(":0 :3 :0")},
          {"deleted entries keep their place", seven + "; XDEL s 7; XADD s 8 a 1; XDEL s 1", "XTRIM s MINID ~ 8",
           resp(":5")},
          {"limit", seven, "XTRIM s MAXLEN ~ 0 LIMIT 5; XTRIM s MAXLEN ~ 0 LIMIT 0", resp(":3 :4")},
          {"limit needs ~", seven, "XTRIM s MAXLEN 0 LIMIT 5",
           "-ERR syntax error, LIMIT cannot be used without the special ~ option\r\n"},
          {"while adding", seven, "XADD s MAXLEN 0 8 a 1; XLEN s", resp("8-0 :0")},
          {"KEEPREF", second_pending, "XTRIM s MAXLEN 0 KEEPREF; XACK s g 2", resp(":7 :1")},
          {"DELREF", second_pending, "XTRIM s MAXLEN ~ 2 DELREF; XACK s g 2", resp(":5 :0")},
          {"ACKED skips what is pending or unread", second_pending, "XTRIM s ACKED MAXLEN 0; XRANGE s - 6",
           resp(":4 [[2-0 [a y]] [6-0 [a 1]]]")},
          {"ACKED ends with the chunk that would pass the length",
           seven + "; XGROUP CREATE s g 0; XREADGROUP GROUP g c STREAMS s >; XACK s g 3 4 5", "XTRIM s MAXLEN 5 ACKED",
           resp(":1")},
          {"bytes are counted as in a listpack",
           "CONFIG SET stream-node-max-entries 0 stream-node-max-bytes 64; " + seven, "XTRIM s MAXLEN ~ 1", resp(":4")},
      },
      "--stream-node-max-entries 3");
}

TEST(StreamCommands, Groups) {
  const std::string two_groups = kRead + "; XGROUP CREATE s h 0; XREADGROUP GROUP h c COUNT 1 STREAMS s >";
  expect_behaviours({
      {"each entry goes out once", kRead, "XREADGROUP GROUP g d STREAMS s s > >", resp("[[s [[3-0 [b z]]]]]")},
      {"NOACK", kRead + "; XREADGROUP GROUP g d NOACK STREAMS s >", "XPENDING s g", resp("[:2 1-0 2-0 [[c 2]]]")},
      {"history shows deleted entries", kRead + "; XDEL s 1", "XREADGROUP GROUP g c STREAMS s 0; XPENDING s g - + 9",
       resp("[[s [[1-0 *-1] [2-0 [a y]]]]] [[1-0 c :7 :1] [2-0 c :0 :2]]"), 7},
      {"a missing group reads nothing", kRead, "XREADGROUP GROUP g c STREAMS s t > >; XACK s g 3",
       "-NOGROUP No such key 't' or consumer group 'g' in XREADGROUP with GROUP option\r\n:0\r\n"},
      {"reading again changes the owner", kRead + "; XGROUP SETID s g 1; XREADGROUP GROUP g d STREAMS s >",
       "XPENDING s g", resp("[:3 1-0 3-0 [[c 1] [d 2]]]")},
      {"XACK", kRead, "XACK s g 1 1 2 3; XPENDING s g", resp(":2 [:0 $-1 $-1 *-1]")},
      {"XPENDING filters", kRead, "XPENDING s g IDLE 8 - + 9; XPENDING s g IDLE 7 (1 + 9 c; XPENDING s g - + 9 d",
       resp("[] [[2-0 c :7 :1]] []"), 7},
      {"XCLAIM waits for idleness", kRead, "XCLAIM s g d 8 1; XCLAIM s g d 7 1; XPENDING s g - 1 9",
       resp("[] [[1-0 [a x]]] [[1-0 d :0 :2]]"), 7},
      {"XCLAIM's options", kRead, "XCLAIM s g d 0 3 9 FORCE JUSTID IDLE 50 RETRYCOUNT 4; XPENDING s g 3 + 9",
       resp("[3-0] [[3-0 d :50 :4]]")},
      {"XCLAIM drops the deleted", kRead + "; XDEL s 1", "XCLAIM s g d 0 1; XACK s g 1", resp("[] :0")},
      {"XAUTOCLAIM pages", kRead + "; XDEL s 1", "XAUTOCLAIM s g d 0 - COUNT 1; XAUTOCLAIM s g d 0 2 JUSTID",
       resp("[2-0 [] [1-0]] [0-0 [2-0] []]")},
      {"a huge count allocates nothing", kRead, "XAUTOCLAIM s g d 0 - COUNT 576460752303423487 JUSTID",
       resp("[0-0 [1-0 2-0] []]")},
      {"XDELEX ACKED", two_groups + "; XACK s g 1; XACK s h 1", "XDELEX s ACKED IDS 4 1 1 2 3", resp("[:1 :-1 :2 :2]")},
      {"XDELEX DELREF", two_groups, "XDELEX s DELREF IDS 1 1; XACK s g 1; XACK s h 1", resp("[:1] :0 :0")},
      {"XACKDEL waits for every group", two_groups, "XACKDEL s g ACKED IDS 2 1 3; XACKDEL s h ACKED IDS 1 1; XLEN s",
       resp("[:2 :-1] [:1] :2")},
      {"names are quoted up to a zero byte", "", R"(XPENDING "s\x00t" "g\x00h")",
       "-NOGROUP No such key 's' or consumer group 'g'\r\n"},
      {"a name in use", kRead, "XGROUP CREATE s g $", "-BUSYGROUP Consumer Group name already exists\r\n"},
      {"MKSTREAM with a bad id", "", "XGROUP CREATE s g x MKSTREAM; EXISTS s", std::string(kInvalidId) + ":0\r\n"},
      {"consumers", kRead, "XGROUP CREATECONSUMER s g c; XGROUP DELCONSUMER s g c; XACK s g 1", resp(":0 :2 :0")},
      {"XINFO CONSUMERS", kRead + "; XGROUP CREATECONSUMER s g b", "XINFO CONSUMERS s g",
       resp("[[name b pending :0 idle :7 inactive :-1] [name c pending :2 idle :7 inactive :7]]"), 7},
      {"lag", kRead, "XINFO GROUPS s",
       resp("[[name g consumers :1 pending :2 last-delivered-id 2-0 entries-read :2 lag :1]]")},
      {"lag across a gap", kRead + "; XADD s 4 a 1; XDEL s 3", "XINFO GROUPS s",
       resp("[[name g consumers :1 pending :2 last-delivered-id 2-0 entries-read :2 lag $-1]]")},
      {"a copy has groups of its own", kRead + "; COPY s t; XACK s g 1 2", "XACK t g 1 2", resp(":2")},
  });
}

TEST(StreamCommands, BlockedReaders) {
  struct Case {
    std::string_view why, first_reader, second_reader, change;
    std::string first_reply, second_reply;
  };
  const std::string fourth = resp("[[s [[4-0 [a 1]]]]]");
  const std::string no_group = "-NOGROUP No such key 's' or consumer group 'g' in XREADGROUP with GROUP option\r\n";
  constexpr std::string_view kReader = "XREAD BLOCK 0 STREAMS t s $ $";
  constexpr std::string_view kConsumer = "XREADGROUP GROUP g c BLOCK 0 STREAMS s >";
  const Case cases[] = {
      {"all readers hear", kReader, kReader, "XADD s 4 a 1", fourth, fourth},
      {"the first consumer wins", kConsumer, kConsumer, "XADD s 4 a 1", fourth, ""},
      {"$ keeps its meaning", kReader, "XREAD BLOCK 0 STREAMS s 9", "DEL s; XADD s 3 a 1; XADD s 4 a 1", fourth, ""},
      {"trimmed at once", kReader, kConsumer, "XADD s MAXLEN 0 4 a 1", "", ""},
      {"deleted key", kReader, kConsumer, "DEL s", "", no_group},
      {"destroyed group", kReader, kConsumer, "XGROUP DESTROY s g", "", no_group},
      {"another type", kReader, kConsumer, "SET s 1", "", std::string(kWrongTypeReply)},
      {"time-out", "XREAD BLOCK 100 STREAMS s $", "XREAD BLOCK 200 STREAMS s $", "PING", "*-1\r\n", ""},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(c.why);
    TestServer server;
    server.run(kThree + "; XGROUP CREATE s g $");
    TestClient first = server.connect();
    TestClient second = server.connect();
    EXPECT_EQ(first.run(c.first_reader), "");
    EXPECT_EQ(second.run(c.second_reader), "");
    server.run(c.change);
    server.advance_ms(150);
    EXPECT_EQ(first.take(), c.first_reply);
    EXPECT_EQ(second.take(), c.second_reply);
  }
}

// Collects a server's notifications and effects.
class Recorder final : public FeedListener {
 public:
  explicit Recorder(TestServer& server)
      : keys_(server.engine().feed().add(*this, Feed::Topic::kKeys)),
        effects_(server.engine().feed().add(*this, Feed::Topic::kEffects)) {
    keys_.set(true);
    effects_.set(true);
  }
  ~Recorder() override {
    keys_.set(false);
    effects_.set(false);
  }

  std::string events;  // One that WATCH would notice ends in "!".
  std::vector<std::vector<std::string>> commands;

 private:
  void on_key(const KeyEvent& event) override { events.append(event.event.name).append(event.modifies ? "! " : " "); }
  void on_effect(unsigned /*database*/, std::span<const std::string_view> command) override {
    commands.emplace_back(command.begin(), command.end());
  }

  Feed::Switch keys_;
  Feed::Switch effects_;
};

TEST(StreamCommands, AnnounceAndReplicate) {
  struct Case {
    std::string_view command, events, effects;
  };
  constexpr Case kCases[] = {
      {"XADD t MINID 1 * a 1", "new xadd!", "XADD t 1800000000000-0 a 1;"},
      {"XADD s MINID ~ 9 KEEPREF 4 a 1", "xadd! xtrim", "XADD s MAXLEN = 0 4-0 a 1;"},
      {"XTRIM s MAXLEN ~ 1 DELREF", "xtrim!", "XTRIM s MAXLEN = 1 DELREF;"},
      {"XTRIM s MAXLEN ~ 1", "", ""},
      {"XACKDEL s g IDS 2 1 3", "xdel!", "XACK s g 1-0; XDEL s 1-0;"},
      {"XGROUP SETID s g $", "xgroup-setid", "XGROUP SETID s g $;"},
      {"XGROUP SETID s g 0 ENTRIESREAD 99", "xgroup-setid", "XGROUP SETID s g 0 ENTRIESREAD 3;"},
      {"XREADGROUP GROUP g d STREAMS s >", "xgroup-createconsumer",
       "XGROUP CREATECONSUMER s g d; XCLAIM s g d 0 3-0 TIME 1800000000000 RETRYCOUNT 1 FORCE JUSTID; "
       "XGROUP SETID s g 3-0 ENTRIESREAD 3;"},
      {"XAUTOCLAIM s g c 0 -", "", "XCLAIM s g c 0 1-0 2-0 TIME 1800000000000 RETRYCOUNT 2 FORCE JUSTID;"},
      {"XAUTOCLAIM s g c 1 -", "", ""},
  };
  for (const Case& c : kCases) {
    SCOPED_TRACE(c.command);
    TestServer server;
    server.run(kRead);
    const Recorder recorder(server);
    server.run(c.command);
    std::string effects;
    for (const std::vector<std::string>& command : recorder.commands) {
      for (const std::string& word : command) {
        effects += " " + word;
      }
      effects += ";";
    }
    EXPECT_EQ(split(recorder.events, ' '), split(c.events, ' '));
    EXPECT_EQ(split(effects, ' '), split(c.effects, ' '));
  }
}

// In a form, # stands for a recent id, ^ for a small number, & for a policy, and ? for one of two names.
std::string random_command(Random& random, std::uint64_t now_ms) {
  constexpr std::string_view kForms[] = {
      "XADD s * a ^",
      "XADD s * a ^",
      "XADD s * b ^ c ^",
      "XADD s & MAXLEN ~ 2^ * a ^",
      "XTRIM s MINID ~ # LIMIT ^ &",
      "XTRIM s MAXLEN 1^ ACKED",
      "XDEL s #",
      "XDELEX s & IDS 2 # #",
      "XACKDEL s g? & IDS 2 # #",
      "XACK s g? # #",
      "XGROUP CREATE s g? # MKSTREAM ENTRIESREAD ^000",
      "XGROUP SETID s g? #",
      "XGROUP DELCONSUMER s g? c^",
      "XREADGROUP GROUP g? c? COUNT ^ STREAMS s >",
      "XREADGROUP GROUP g? c? COUNT ^ STREAMS s >",
      "XREADGROUP GROUP g? c^ COUNT 1 NOACK STREAMS s >",
      "XREADGROUP GROUP g? c? COUNT ^ STREAMS s #",
      "XCLAIM s g? c? ^ # # IDLE ^ FORCE LASTID #",
      "XAUTOCLAIM s g? c? ^ # COUNT 1^",
  };
  constexpr std::string_view kPolicies[] = {"KEEPREF", "DELREF", "ACKED"};
  std::string command;
  for (const char c : kForms[random.below(std::size(kForms))]) {
    if (c == '#') {
      command += std::to_string(now_ms - random.below(20));
    } else if (c == '^' || c == '?') {
      command += std::to_string(1 + random.below(c == '^' ? 9 : 2));
    } else {
      command += c == '&' ? std::string(kPolicies[random.below(3)]) : std::string(1, c);
    }
  }
  return command;
}

// But for the number of chunks and the consumers' own times, which no command can set.
std::string state_of(TestServer& server) {
  std::string state = server.run("XINFO STREAM s FULL COUNT 0");
  for (const std::string_view field : {"radix-tree-", "-time"}) {
    for (std::size_t at = state.find(field); at != std::string::npos; at = state.find(field, at)) {
      state.erase(at, state.find('$', at) - at);
    }
  }
  return state;
}

TEST(StreamCommands, AReplicaFollowsACountOfReadsThatWrapsRound) {
  TestServer primary;
  TestServer replica;
  replica.client().session().set(kReplaying);
  Recorder recorder(primary);
  primary.run(
      "XADD s 1 a 1; XADD s 2 a 1; XSETID s 2 ENTRIESADDED 9223372036854775807; "
      "XGROUP CREATE s g 1 ENTRIESREAD 9223372036854775807; XREADGROUP GROUP g c STREAMS s >");
  EXPECT_EQ(recorder.commands.back().back(), "-9223372036854775808");
  for (const std::vector<std::string>& effect : recorder.commands) {
    EXPECT_FALSE(replica.client().call(effect).starts_with('-')) << effect[0];
  }
  EXPECT_EQ(state_of(replica), state_of(primary));
}

TEST(StreamCommands, ReplayGivesAnEqualStreamOnAnotherClockAndChunkSize) {
  TestServer primary("--stream-node-max-entries 3");
  TestServer replica;
  replica.client().session().set(kReplaying);
  replica.host().clock().wall_shift_us = -5'000'000;
  Recorder recorder(primary);
  Random random(1);
  primary.run("XADD s * a 1");
  for (int step = 0; step < (long_form() ? 30000 : 600); ++step) {
    primary.advance_ms(static_cast<std::int64_t>(random.below(2)));
    const std::string command = random_command(random, primary.host().clock().unix_us() / 1000);
    ASSERT_FALSE(primary.run(command).starts_with("-ERR")) << command;
    for (const std::vector<std::string>& effect : std::exchange(recorder.commands, {})) {
      ASSERT_FALSE(replica.client().call(effect).starts_with('-')) << command;
    }
    ASSERT_EQ(state_of(replica), state_of(primary)) << command;
  }
}

}  // namespace
}  // namespace flywheel
