// The input is an ACL file; then, after a form feed, lines of a name and rules for ACL SETUSER; then, after another,
// lines of requests. Whatever users result must come back, with the same rights, from ACL SAVE and from CONFIG REWRITE.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "flywheel/base/check.h"
#include "flywheel/base/text.h"
#include "flywheel/commands/commands.h"
#include "flywheel/engine/acl.h"
#include "flywheel/engine/command_table.h"
#include "flywheel/engine/config.h"
#include "flywheel/engine/engine.h"
#include "harness/fake_host.h"

namespace flywheel {
namespace {

constexpr const char* kConfigPath = "/etc/main.conf";
constexpr const char* kAclPath = "/etc/users.acl";

struct Node {
  Node(std::string_view settings, std::string_view users) {
    host.files().contents = {{kConfigPath, std::string(settings)}, {kAclPath, std::string(users)}};
    const auto loaded = config.load(std::vector<std::string>{kConfigPath});
    FW_CHECK(loaded);
    engine.emplace(config, host);
    install_commands(*engine);
    has_started = static_cast<bool>(engine->finish_setup());
  }

  FakeHost host;
  Config config{host.files()};
  std::optional<Engine> engine;
  bool has_started = false;
};

std::string_view take_part(std::string_view& input) {
  const std::string_view part = input.substr(0, input.find('\f'));
  input.remove_prefix(std::min(part.size() + 1, input.size()));
  return part;
}

void for_each_line(std::string_view lines, FunctionRef<void(Arguments)> visit) {
  for (const std::string_view line : split(lines, '\n')) {
    const std::vector<std::string> words = split_words(line).value_or(std::vector<std::string>());
    if (!words.empty()) visit(std::vector<std::string_view>(words.begin(), words.end()));
  }
}

// Each user, and its verdict on each request.
std::vector<std::string> observe(const Node& node, std::string_view requests) {
  std::vector<std::string> seen;
  for (const auto& entry : node.engine->acl().users()) {
    const User& user = entry.second;
    seen.push_back(user.description());
    for_each_line(requests, [&](Arguments request) {
      const Command* const command = node.engine->commands().resolve(request);
      if (command == nullptr || !command->takes(request.size())) return;
      const std::optional<Denial> denial = user.check(*command, request);
      // A lone %RW~* is written as ~*, as in Redis, and that also takes the empty key.
      if (std::ranges::count(request, "") == 0) seen.push_back(denial ? explain(*denial, user, *command, request) : "");
    });
  }
  return seen;
}

void change(Node& node, std::string_view changes) {
  for_each_line(changes, [&](Arguments words) {
    Acl& acl = node.engine->acl();
    const auto described = [&] { return acl.find(words[0]) != nullptr ? acl.find(words[0])->description() : ""; };
    const std::string before = described();
    if (!acl.set_user(words[0], words.subspan(1))) FW_CHECK(described() == before);
  });
}

void check_round_trips(std::string_view input) {
  const std::string use_file = std::string("aclfile ") + kAclPath;
  Node with_file(use_file, take_part(input));
  const std::string_view changes = take_part(input);
  change(with_file, changes);
  if (with_file.engine->acl().save_file()) {
    const Node restarted(use_file, with_file.host.files().contents[kAclPath]);
    FW_CHECK(restarted.has_started && observe(restarted, input) == observe(with_file, input));
  }

  Node without_file("", "");
  change(without_file, changes);
  const Status rewritten = without_file.config.rewrite();
  FW_CHECK(rewritten);
  const Node restarted(without_file.host.files().contents[kConfigPath], "");
  FW_CHECK(restarted.has_started && observe(restarted, input) == observe(without_file, input));
}

}  // namespace
}  // namespace flywheel

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  flywheel::check_round_trips({reinterpret_cast<const char*>(data), size});
  return 0;
}
