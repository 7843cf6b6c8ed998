// Whether a decoded record keeps the format's rules: indexes in range, parents first, rows in order.
#pragma once

#include "profile/host.h"
#include "profile/manifest.h"
#include "profile/process.h"

namespace ov::profile {

// For a checkpoint that is to be applied to `total`, or a snapshot when `total` is empty.
bool is_valid(const Process& checkpoint, const Process& total);
bool is_valid(const Collection& collection);

inline bool is_valid(const Manifest&) {
  return true;
}

bool is_valid(const Topology& topology);

}  // namespace ov::profile
