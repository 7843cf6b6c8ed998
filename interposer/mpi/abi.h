// What differs between the binary interfaces of MPI libraries: constants, the width of handles, and the
// layout of a status. There are three: Open MPI's, MPICH's (which Intel MPI, Cray MPICH and MVAPICH share),
// and the standard one of MPI 5.
#pragma once

#include <cstring>

#include "interposer/loader.h"
#include "interposer/mpi/call.h"

namespace ov::interposer::mpi {

struct Abi {
  enum class Kind : std::uint8_t { unknown, open_mpi, mpich, standard };

  // Room for the status of any of them.
  struct Status {
    Word words[4];
  };

  static Abi of(const LoadedObject& library);

  bool is_known() const { return kind != Kind::unknown; }
  // An integer handle leaves the upper half of its word undefined.
  Word handle(Word argument) const { return argument & handle_mask; }
  Word handle_in(const void* array, int index = 0) const {
    if (kind == Kind::mpich) return static_cast<const std::uint32_t*>(array)[index];
    return static_cast<const Word*>(array)[index];
  }

  Kind kind = Kind::unknown;
  Word handle_mask = 0;
  Word comm_world = 0, comm_null = 0, type_null = 0, byte_type = 0, no_op = 0;
  Word in_place = 0, status_ignore = 0;
  Word request_null = 0;
  // A request that was complete from the start has these bits, under the mask.
  Word complete_request = 1;
  std::uint32_t complete_request_mask = 0;
  int proc_null = 0, root = 0;
  int cartesian = 0, graph = 0, distributed_graph = 0;
};

}  // namespace ov::interposer::mpi
