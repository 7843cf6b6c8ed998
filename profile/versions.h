// Reading what an earlier or a later ovcollect wrote.
#pragma once

#include <string_view>

#include "profile/host.h"

namespace ov::profile {

// Completes a record that was decoded from `payload` with the fields that version 1 stored in another way.
// Throws Malformed.
void migrate_version_1(std::string_view payload, Process& process);
void migrate_version_1(std::string_view payload, Collection& collection);

// A later writer of the same version may use values that this reader doesn't know. These drop its metrics and
// timings, and give each other value the nearest known meaning. docs/format.md lists them.
// `events` is how many events the process's earlier checkpoints named.
void skip_unknown(Process& checkpoint, std::size_t events);
void skip_unknown(Collection& collection);

}  // namespace ov::profile
