#include "harness/behaviours.h"

#include <gtest/gtest.h>

#include "harness/test_server.h"

namespace flywheel {

void expect_behaviours(std::initializer_list<Behaviour> rows, std::string_view server_flags) {
  for (const Behaviour& row : rows) {
    SCOPED_TRACE(row.why);
    TestServer server(server_flags);
    const std::string prepared = "\n" + server.run(row.given);
    EXPECT_EQ(prepared.find("\n-ERR "), std::string::npos) << row.given << prepared;
    server.advance_ms(row.wait_ms);
    server.client().take();
    EXPECT_EQ(server.run(row.command), row.reply) << row.command;
  }
}

}  // namespace flywheel
