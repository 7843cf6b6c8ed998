// What can be learnt about a command before it runs.
#pragma once

#include <optional>
#include <string>

#include "launcher/collect/options.h"

namespace ov::launcher {

// The file that execvp would run.
std::optional<std::string> find_program(const std::string& name);

// The same, but throws a Refusal with the status that a shell gives: 127 or 126.
std::string require_program(const std::string& name);

// In a command that starts with a launcher, the index of the word that most likely names the program. It is
// only ever used for names and warnings: launchers' options are too many to parse.
std::optional<std::size_t> guess_program(const Words& command);

// Why the loader will not preload a library into this file, and the remedy. Empty if it will.
std::string preload_obstacle(const std::string& path);

}  // namespace ov::launcher
