#pragma once

#include "launcher/collect/options.h"

namespace ov::launcher {

// Prints what this host allows, and how to get more. Returns 0 if a job can be profiled here at all.
int doctor(const Words& arguments);

}  // namespace ov::launcher
