#include "harness/dialogues.h"

#include <gtest/gtest.h>

#include <array>

#include "flywheel/base/numbers.h"
#include "harness/test_server.h"

namespace flywheel {

std::string flattened(std::string_view resp) {
  std::string flat;
  while (!resp.empty()) {
    std::size_t end = resp.find("\r\n");
    if (const auto length = resp[0] == '$' ? parse_uint64(resp.substr(1, end - 1)) : std::nullopt) {
      resp.remove_prefix(end + 2);
      end = *length;
    }
    if (end > resp.size() || resp.substr(end, 2) != "\r\n") return flat + "(malformed)";
    flat.append(resp.substr(0, end));
    resp.remove_prefix(end + 2);
    if (!resp.empty()) flat += ' ';
  }
  return flat;
}

void expect_dialogue(std::initializer_list<Exchange> exchanges, std::string_view server_flags) {
  TestServer server(server_flags);
  std::array<TestClient, 3> clients = {server.client(), server.connect(), server.connect()};
  for (const Exchange& exchange : exchanges) {
    SCOPED_TRACE(testing::Message() << "exchange " << &exchange - exchanges.begin() << ": " << exchange.sends);
    const std::string received = clients.at(exchange.client - 1).run(exchange.sends);
    if (exchange.receives == kAnyReply) {
      EXPECT_EQ(("\n" + received).find("\n-"), std::string::npos) << received;
    } else {
      EXPECT_EQ(flattened(received), exchange.receives);
    }
    server.advance_ms(exchange.then_wait_ms);
  }
  for (TestClient& client : clients) {
    EXPECT_EQ(flattened(client.take()), "") << "unread by client " << client.id();
  }
}

}  // namespace flywheel
