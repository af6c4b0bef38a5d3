#include <benchmark/benchmark.h>

#include <string>

#include "flywheel/protocol/parser.h"

namespace flywheel {
namespace {

// A pipeline of 32 SETs, by the size of their values.
void parse_pipeline(benchmark::State& state) {
  constexpr int kRequests = 32;
  const std::string value(static_cast<std::size_t>(state.range(0)), 'v');
  std::string input;
  for (int request = 0; request < kRequests; ++request) {
    input += "*3\r\n$3\r\nSET\r\n$16\r\nkey:000000000042\r\n$" + std::to_string(value.size()) + "\r\n" + value + "\r\n";
  }
  RequestParser parser;
  ParsedWords parsed;
  for ([[maybe_unused]] const auto iteration : state) {
    parsed.clear();
    for (std::string_view rest = input; !rest.empty();) {
      rest.remove_prefix(parser.parse(rest, {.longest_bulk = value.size() + 16, .authenticated = true}, parsed).bytes);
    }
    benchmark::DoNotOptimize(parsed.words.data());
  }
  state.SetItemsProcessed(state.iterations() * kRequests);
}
BENCHMARK(parse_pipeline)->Arg(3)->Arg(64)->Arg(4096);

}  // namespace
}  // namespace flywheel
