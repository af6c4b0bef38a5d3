#pragma once

// The files of the server family.
namespace flywheel {

class CommandTable;
class Engine;
class InfoFields;

void add_database_commands(CommandTable& table);
void add_debug_commands(CommandTable& table);
void add_memory_commands(CommandTable& table);

void add_info_sections(Engine& engine);
void write_memory_info(Engine& engine, InfoFields& fields);

}  // namespace flywheel
