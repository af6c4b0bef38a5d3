// The input is a configuration file; then, after a form feed, a file that it may include; then, after another, lines of
// names and values for CONFIG SET. Whatever loads must rewrite into a file that gives the same values.

#include <cstdint>
#include <string>
#include <vector>

#include "flywheel/base/check.h"
#include "flywheel/base/text.h"
#include "flywheel/engine/config.h"
#include "flywheel/engine/setting.h"
#include "harness/fake_host.h"

namespace flywheel {
namespace {

constexpr const char* kPath = "/etc/main.conf";

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\f'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

std::vector<std::string> values_of(const Config& config) {
  std::vector<std::string> values;
  config.for_each([&](const Setting& setting) {
    if (!setting.has(kFileOnly)) values.push_back(setting.value);
  });
  return values;
}

void change(Config& config, std::string_view line) {
  const std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>());
  const std::vector<std::string_view> pairs(words.begin(), words.end());
  const std::vector<std::string> before = values_of(config);
  // `dir` stays protected: moving it would change what relative includes mean.
  if (!config.set(pairs, false)) FW_CHECK(values_of(config) == before);
}

void check_round_trip(std::string_view input) {
  const std::vector<std::string> command_line = {kPath};
  FakeFiles files;
  files.contents[kPath] = take_part(input);
  files.contents["/etc/included.conf"] = take_part(input);
  FakeFiles files_at_restart = files;

  Config config(files);
  if (!config.load(command_line)) return;
  for (const std::string_view line : split(input, '\n')) {
    change(config, line);
  }
  if (!config.rewrite()) return;

  files_at_restart.contents = files.contents;
  Config restarted(files_at_restart);
  const auto loaded = restarted.load(command_line);
  // Several `dir` lines become one, and a relative include may have stood between them.
  if (files.directory != FakeFiles().directory) return;
  FW_CHECK(loaded);
  FW_CHECK(values_of(restarted) == values_of(config));
}

}  // namespace
}  // namespace flywheel

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  flywheel::check_round_trip({reinterpret_cast<const char*>(data), size});
  return 0;
}
