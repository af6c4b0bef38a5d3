#pragma once

namespace flywheel {

class Config;
class Files;
struct Settings;

// Declares every field of `settings`.
void declare_core_settings(Config& config, Settings& settings, Files& files);
// Declares the settings of Redis and Valkey that have no effect here, or that switch on something that is not built.
void declare_stand_ins(Config& config);

}  // namespace flywheel
