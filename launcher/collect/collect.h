#pragma once

#include "launcher/collect/options.h"

namespace ov::launcher {

// Profiles the command, and returns its wait status. Inside a launcher it becomes the command and does not
// return. Throws profile::Error, before the command starts, if it can't be profiled as asked.
int collect(const CommandLine& line);

}  // namespace ov::launcher
