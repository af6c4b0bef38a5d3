#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "flywheel/base/random.h"
#include "flywheel/protocol/input_buffer.h"
#include "flywheel/protocol/reply.h"
#include "flywheel/store/heap.h"

namespace flywheel {
namespace {

std::string take(OutputBuffer& output, std::size_t most_bytes = SIZE_MAX) {
  std::array<std::string_view, 3> pieces;
  std::string taken;
  while (taken.size() < most_bytes && !output.empty()) {
    std::string offered;
    for (const std::string_view piece : std::span(pieces.data(), output.peek(pieces))) {
      offered += piece.substr(0, most_bytes - taken.size() - offered.size());
    }
    output.consume(offered.size());
    taken += offered;
  }
  return taken;
}

std::string random_text(Random& random) {
  std::string text(random.below(random.one_in(20) ? 100'000 : 700), ' ');
  for (std::size_t at = 0; at < text.size(); at += 1 + at / 16) {
    text[at] = static_cast<char>(random.next());
  }
  return text;
}

TEST(OutputBuffer, IsAQueueOfBytesThatHoldsNothingWhenEmpty) {
  Heap heap;
  Account memory(heap);
  OutputBuffer output(memory);
  OutputBuffer other(memory);
  Random random(1);
  std::string model;
  for (int step = 0; step < 5000; ++step) {
    const std::string text = random_text(random);
    switch (random.below(5)) {
      case 0:
        output.append(text);
        break;
      case 1:
        output.append(SharedBytes::copy_of(memory, text));
        break;
      case 2:
        other.append(text);
        output.take_from(other);
        break;
      case 3: {
        const std::size_t gap = output.leave_gap();
        const std::size_t head = std::min(text.size(), 1 + random.below(OutputBuffer::kGapBytes));
        if (head > 0) output.append(std::string_view(text).substr(head));
        output.fill_gap(gap, head > 0 ? std::string_view(text).substr(0, head) : "x");
        model += head > 0 ? "" : "x";
        break;
      }
      default: {
        const std::size_t wanted = std::min(model.size(), text.size() * 8);
        ASSERT_TRUE(take(output, wanted) == model.substr(0, wanted)) << step;
        model.erase(0, wanted);
        continue;
      }
    }
    model += text;
    ASSERT_EQ(output.size(), model.size());
  }
  EXPECT_TRUE(take(output) == model);
  EXPECT_EQ(memory.bytes(), 0U);
}

TEST(OutputBuffer, SharesALongBlockAndStopsGrowingAtItsLimit) {
  Heap heap;
  Account memory(heap);
  const SharedBytes block = SharedBytes::copy_of(*std::pmr::new_delete_resource(), std::string(kMiB, 'x'));
  OutputBuffer output(memory);
  output.set_limit(4 * kMiB);
  output.append(block);
  EXPECT_LT(memory.bytes(), kKiB);
  Reply reply(output, Protocol::kResp2);
  const Reply::Deferred head = reply.defer();
  for (int item = 0; item < 10'000; ++item) {
    reply.bulk(block->view().substr(0, 5000));
    ASSERT_LT(memory.bytes(), 5 * kMiB);
  }
  reply.finish_array(head, 10'000);
  EXPECT_TRUE(reply.overflowed());
}

TEST(Reply, SpellsEachTypeInBothProtocols) {
  struct Case {
    void (*write)(Reply&);
    std::string_view resp2, resp3;
  };
  constexpr Case kCases[] = {
      {[](Reply& r) { r.null(); }, "$-1\r\n", "_\r\n"},
      {[](Reply& r) { r.null_array(); }, "*-1\r\n", "_\r\n"},
      {[](Reply& r) { r.real(-HUGE_VAL); }, "$4\r\n-inf\r\n", ",-inf\r\n"},
      {[](Reply& r) { r.verbatim("a"); }, "$1\r\na\r\n", "=5\r\ntxt:a\r\n"},
      {[](Reply& r) { r.map(50); }, "*100\r\n", "%50\r\n"},
      {[](Reply& r) { r.set(0); }, "*0\r\n", "~0\r\n"},
      {[](Reply& r) { r.push(3); }, "*3\r\n", ">3\r\n"},
      {[](Reply& r) { r.finish_map(r.defer(), 1); }, "*2\r\n", "%1\r\n"},
      {[](Reply& r) { r.integer(INT64_MIN); }, ":-9223372036854775808\r\n", ":-9223372036854775808\r\n"},
      {[](Reply& r) { r.error("ERR a\r\n+OK"); }, "-ERR a  +OK\r\n", "-ERR a  +OK\r\n"},
  };
  for (const Case& c : kCases) {
    for (const Protocol protocol : {Protocol::kResp2, Protocol::kResp3}) {
      OutputBuffer output(*std::pmr::new_delete_resource());
      Reply reply(output, protocol);
      c.write(reply);
      EXPECT_EQ(take(output), protocol == Protocol::kResp2 ? c.resp2 : c.resp3);
    }
  }
}

TEST(InputBuffer, GrowsWithWhatArrivesNotWithWhatIsAnnounced) {
  Heap heap;
  Account memory(heap);
  InputBuffer input(memory);
  input.expect(500 * kMiB);
  input.append("*1\r\n$524288000\r\nv");
  EXPECT_LT(memory.bytes(), kKiB);
  input.append(std::string(5000, 'v'));
  input.consume(4);
  EXPECT_EQ(input.view(), "$524288000\r\nv" + std::string(5000, 'v'));
  input.consume(input.view().size());
  EXPECT_EQ(memory.bytes(), 0U);
}

}  // namespace
}  // namespace flywheel
