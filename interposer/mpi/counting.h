// Makes a wrapped call, and counts it.
#pragma once

#include "interposer/mpi/library.h"

namespace ov::interposer::mpi {

// `call` is an index into call_list. `words` has room for max_arguments.
int make_call(Library& library, std::size_t call, Word* words, void* return_address, void* stack_pointer);

// For the thread that ends MPI.
void finish_counting();

}  // namespace ov::interposer::mpi
