// MPI that is linked into the executable, where no wrapper can stand in front of it.
#pragma once

#include "sampler/process.h"

namespace ov::interposer::mpi {

// Has the sampler watch for the functions that start and end such an MPI. If the executable seems to hold one
// but has no symbols, says so in the header.
void look_for_linked_mpi(sampler::Process& process);

}  // namespace ov::interposer::mpi
