// Any text, as a script or a library, and any bytes, as a payload of libraries, leave the server and its sandbox whole.

#include <cstdint>

#include "flywheel/base/check.h"
#include "harness/test_server.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace flywheel;
  const std::string input(reinterpret_cast<const char*>(data), size);
  // No script may write, so each can be killed.
  TestServer server("--flywheel-lua-max-memory 4mb --busy-reply-threshold 10");
  TestClient killer = server.connect();
  server.host().clock().step_us = 1000;
  server.host().on_serve_others = [&] { killer.run("SCRIPT KILL"); };

  server.call({"EVAL_RO", input, "1", "key", input});
  server.call({"EVAL_RO", "return {ARGV[1]:gsub(ARGV[1]:sub(1, 16), '%1')}", "0", input});
  FW_CHECK(server.call({"EVAL", "return string.len(redis.call('echo', 'ab'))", "0"}) == ":2\r\n");
  server.call({"FUNCTION", "LOAD", "#!lua name=fuzzed\n" + input});
  // The footer is version 11 with no checksum.
  server.call({"FUNCTION", "RESTORE", input + '\x0b' + std::string(9, '\0')});
  return 0;
}
