// What a call that has succeeded moved, worked out from its arguments. The standard lets an argument be
// anything where it is not significant, as the receive type is away from the root, so those are never read.
#pragma once

#include "interposer/mpi/handles.h"

namespace ov::interposer::mpi {

using sampler::mpi::Pattern;
using sampler::mpi::Traffic;

// MPI_STATUS_IGNORE has been replaced by a real status. MPICH's file calls also accept a null pointer.
[[gnu::always_inline]] inline bool has_status(const Arguments& arguments) {
  return arguments.has<'S'>() && arguments.word<'S'>() != 0;
}

[[gnu::always_inline]] inline void measure_point_to_point(const Arguments& arguments, Handles& handles,
                                                          Traffic& traffic) {
  const Abi& abi = handles.abi();
  const std::int64_t partitions = arguments.has<'p'>() ? arguments.integer<'p'>() : 1;
  if (arguments.has<'d'>() && arguments.integer<'d'>() != abi.proc_null)
    traffic.sent = handles.bytes(partitions * arguments.count<'c'>(), arguments.word<'t'>());
  if (has_status(arguments)) {
    traffic.incoming = traffic.received = handles.bytes_in(arguments.pointer<'S'>());
  } else if (arguments.has<'C'>() && (!arguments.has<'s'>() || arguments.integer<'s'>() != abi.proc_null)) {
    traffic.incoming = handles.bytes(partitions * arguments.count<'C'>(), arguments.word<'T'>());
  }
  traffic.size = traffic.sent > 0 ? traffic.sent : traffic.incoming;
}

void measure_any_collective(Arguments arguments, Handles& handles, Traffic& traffic);

[[gnu::always_inline]] inline void measure_collective(const Arguments& arguments, Handles& handles,
                                                      Traffic& traffic) {
  // The most frequent ones have no root and one block.
  if (arguments.call.operation != Operation::reduce || arguments.has<'r'>()) {
    Traffic measured = traffic;  // A copy, so that the compiler can keep the original in registers.
    measure_any_collective(arguments, handles, measured);
    traffic = measured;
    return;
  }
  traffic.group = handles.communicator(handles.abi().handle(arguments.word<'m'>())).peers;
  traffic.size = traffic.sent = handles.bytes(arguments.count<'c'>(), arguments.word<'t'>());
}

void measure_one_sided(Arguments arguments, Handles& handles, Traffic& traffic);
void measure_file_access(Arguments arguments, Handles& handles, Traffic& traffic);

}  // namespace ov::interposer::mpi
