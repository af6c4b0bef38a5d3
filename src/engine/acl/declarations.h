#pragma once

#include <span>
#include <string>
#include <string_view>

#include "flywheel/base/bytes.h"
#include "flywheel/engine/acl.h"
#include "flywheel/engine/config.h"

// Users as files declare them. A failure names the file, the line and the cause, and shows no password.
namespace flywheel {

inline constexpr std::size_t kMostAclFileBytes = 64 * kMiB;

// From the `user` lines of the configuration. A flag replaces the user of that name in a file.
Result<Acl::Users> read_user_directives(std::span<const GivenDirective> directives, const RuleContext& context);

// From an ACL file, whose lines are those of ACL LIST. Unlike in the configuration, quotes are ordinary characters.
Result<Acl::Users> read_acl_file(std::string_view path, std::string_view content, const RuleContext& context);
Result<std::string> write_acl_file(const Acl::Users& users);

// The user as a line of the configuration file.
std::string as_config_line(const User& user);

}  // namespace flywheel
