#pragma once

#include <gtest/gtest.h>

#include <initializer_list>
#include <string>
#include <string_view>

#include "harness/dialogues.h"
#include "harness/test_server.h"

namespace flywheel {

// The flattened reply to a script with one key, "key", and one argument, "7". An error loses the script's digest and
// place.
inline std::string eval(TestServer& server, std::string_view script) {
  const std::string reply = flattened(server.call({"EVAL", std::string(script), "1", "key", "7"}));
  return reply.substr(0, reply.rfind(" script: "));
}

struct ScriptCase {
  std::string_view script, reply;
};

// Runs them in order on one server.
inline void expect_scripts(std::initializer_list<ScriptCase> cases, std::string_view server_flags = "",
                           std::string_view given = "") {
  TestServer server(server_flags);
  server.run(given);
  for (const ScriptCase& c : cases) {
    EXPECT_EQ(eval(server, c.script), c.reply) << c.script;
  }
}

inline std::string info_field(TestServer& server, const std::string& name) {
  const std::string info = server.run("INFO all");
  const std::size_t line = info.find("\n" + name + ":");
  if (line == std::string::npos) return "(none)";
  const std::size_t start = line + name.size() + 2;
  return info.substr(start, info.find('\r', start) - start);
}

}  // namespace flywheel
