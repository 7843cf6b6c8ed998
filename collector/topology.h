#pragma once

#include "profile/host.h"

namespace ov::collector {

// This host's. If hwloc fails, it has no CPUs.
profile::Topology read_topology();

}  // namespace ov::collector
