#include <gtest/gtest.h>

#include "../../src/commands/server/syntax.h"
#include "flywheel/engine/command_table.h"
#include "harness/behaviours.h"
#include "harness/test_server.h"

namespace flywheel {
namespace {

// token:name, with (a block) and {a choice}; then ? if optional, + if repeated, and ! if its token is repeated too.
std::string outline(const std::vector<ArgumentDoc>& arguments) {
  std::string text;
  for (const ArgumentDoc& argument : arguments) {
    text.append(text.empty() ? "" : " ").append(argument.token);
    if (!argument.token.empty() && argument.kind != ArgumentDoc::Kind::kKeyword) text += ':';
    if (argument.kind == ArgumentDoc::Kind::kValue) text += argument.name;
    if (argument.kind == ArgumentDoc::Kind::kBlock) text += "(" + outline(argument.parts) + ")";
    if (argument.kind == ArgumentDoc::Kind::kChoice) text += "{" + outline(argument.parts) + "}";
    text.append(argument.optional ? "?" : "")
        .append(argument.repeats ? "+" : "")
        .append(argument.repeats_token ? "!" : "");
  }
  return text;
}

TEST(Syntax, BecomesArguments) {
  constexpr std::pair<std::string_view, std::string_view> kCases[] = {
      {"", ""},
      {"key [key ...] timeout", "key+ timeout"},
      {"key [member ...]", "key member?+"},
      {"[section [section ...]]", "section?+"},
      {"key field value [field value ...]", "key (field value)+"},
      {"[NX | EX seconds] <* | id>", "{NX EX:seconds}? {* id}"},
      {"[LIMIT offset count] [COUNT count [ANY]]", "(LIMIT:offset count)? (COUNT:count ANY?)?"},
      {"[GET pattern [GET pattern ...]]", "GET:pattern?+!"},
      {"STREAMS key [key ...] id [id ...]", "STREAMS:key+ id+"},
      {"[FULL [COUNT count]] [A] b", "(FULL COUNT:count?)? A? b"},
      {"AGGREGATE <SUM | MIN>", "AGGREGATE:{SUM MIN}"},
  };
  for (const auto& [syntax, expected] : kCases) {
    const auto arguments = parse_syntax(syntax);
    EXPECT_EQ(arguments ? outline(*arguments) : "malformed", expected) << syntax;
  }
  for (const std::string_view syntax : {"[a", "a]", "<a]", "[]", "[a | ]", "a | b", "a ...", "[[a", "[a ... b]"}) {
    EXPECT_FALSE(parse_syntax(syntax)) << syntax;
  }
}

std::size_t fewest_words(const std::vector<ArgumentDoc>& arguments, bool choose_one = false) {
  std::size_t total = choose_one ? SIZE_MAX : 0;
  for (const ArgumentDoc& argument : arguments) {
    std::size_t words = (argument.token.empty() ? 0 : 1) + (argument.kind == ArgumentDoc::Kind::kValue ? 1 : 0) +
                        fewest_words(argument.parts, argument.kind == ArgumentDoc::Kind::kChoice);
    if (argument.optional) words = 0;
    total = choose_one ? std::min(total, words) : total + words;
  }
  return total;
}

TEST(CommandTable, EveryRowHasASummaryAndASyntaxThatFitsItsArity) {
  TestServer server;
  for (const Command& command : server.engine().commands().all()) {
    SCOPED_TRACE(command.spec.name);
    EXPECT_TRUE(command.spec.summary.ends_with('.'));
    if (command.spec.run == nullptr) continue;
    const auto arguments = parse_syntax(command.spec.syntax);
    EXPECT_TRUE(arguments && command.takes((command.is_subcommand ? 2 : 1) + fewest_words(*arguments)))
        << command.spec.syntax;
  }
}

TEST(Command, Behaviours) {
  expect_behaviours({
      {"info", "", "COMMAND INFO echo nosuch",
       "*2\r\n*10\r\n$4\r\necho\r\n:2\r\n*3\r\n+loading\r\n+stale\r\n+fast\r\n:0\r\n:0\r\n:0\r\n"
       "*2\r\n+@fast\r\n+@connection\r\n*0\r\n*0\r\n*0\r\n$-1\r\n"},
      {"docs", "HELLO 3", "COMMAND DOCS nosuch ECHO",
       "%1\r\n$4\r\necho\r\n%3\r\n$7\r\nsummary\r\n$23\r\nSends the message "
       "back.\r\n$5\r\ngroup\r\n$10\r\nconnection\r\n"
       "$9\r\narguments\r\n*1\r\n%3\r\n$4\r\nname\r\n$7\r\nmessage\r\n$4\r\ntype\r\n$6\r\nstring\r\n"
       "$12\r\ndisplay_text\r\n$7\r\nmessage\r\n"},
      {"by pattern", "", "COMMAND LIST FILTERBY PATTERN CLIENT|unb*", "*1\r\n$14\r\nclient|unblock\r\n"},
      {"by module", "", "COMMAND LIST FILTERBY MODULE json", "*0\r\n"},
      {"by nothing known", "", "COMMAND LIST FILTERBY COLOUR red", kSyntaxErrorReply},
      {"keys", "", "COMMAND GETKEYS MSET a 1 b 2", "*2\r\n$1\r\na\r\n$1\r\nb\r\n"},
      {"a pattern is no option", "", "COMMAND GETKEYS SORT a STORE b BY STORE ALPHA", "*2\r\n$1\r\na\r\n$1\r\nb\r\n"},
      {"flags follow options", "", "COMMAND GETKEYSANDFLAGS SET a GET",
       "*1\r\n*2\r\n$1\r\na\r\n*2\r\n+OW\r\n+update\r\n"},
      {"no keys", "", "COMMAND GETKEYS PING", "-ERR The command has no key arguments\r\n"},
      {"a wrong count", "", "COMMAND GETKEYS ZUNION 3 a", "-ERR Invalid arguments specified for command\r\n"},
      {"too few words", "", "COMMAND GETKEYS GET", "-ERR Invalid number of arguments specified for command\r\n"},
      {"no such command", "", "COMMAND GETKEYS NOSUCH a", "-ERR Invalid command specified\r\n"},
  });
}

}  // namespace
}  // namespace flywheel
