#pragma once

#include <cstdint>

namespace ov::job {

// Tells one launch by MPICH's Hydra from another. 0 if no Hydra proxy started this process or an ancestor.
std::uint64_t hydra_world();

}  // namespace ov::job
