#pragma once

namespace flywheel {

class Config;
class Files;
struct Settings;

// Declares every field of `settings`.
void declare_core_settings(Config& config, Settings& settings, Files& files);

// These two declare stand-ins for the other settings of Redis and Valkey: those that belong to a feature that is still
// to come, and those that tune machinery that Flywheel does not have.
void declare_unbuilt_settings(Config& config);
void declare_inert_settings(Config& config);

}  // namespace flywheel
