// The calls that start, pause and end MPI.
#pragma once

#include "interposer/mpi/library.h"

namespace ov::interposer::mpi {

// Makes a call whose operation is at most Operation::pcontrol.
int make_lifecycle_call(Library& library, const Arguments& arguments, void* function);

void obey_pcontrol(int level);

}  // namespace ov::interposer::mpi
