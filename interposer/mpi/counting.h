// Makes a wrapped call, and counts it.
#pragma once

#include "interposer/mpi/library.h"

namespace ov::interposer::mpi {

// `call` is an index into call_list. `words` has room for max_arguments. `frame` is the wrapper's frame
// record: its caller's frame pointer, and then its return address.
int make_call(Library& library, std::size_t call, Word* words, const Word* frame);

// For the thread that ends MPI.
void finish_counting();

}  // namespace ov::interposer::mpi
