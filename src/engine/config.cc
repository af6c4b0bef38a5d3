#include "flywheel/engine/config.h"

namespace flywheel {

Config::Config(Files& files) : files_(files) {}

Result<std::vector<std::string>> Config::load(std::span<const std::string>) { return Error{"not written"}; }

void Config::on_change(std::initializer_list<std::string_view>, std::function<Status()>) {}

}  // namespace flywheel
