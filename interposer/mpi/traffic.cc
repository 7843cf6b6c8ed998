#include "interposer/mpi/traffic.h"

namespace ov::interposer::mpi {
namespace {

// The bytes of blocks `first` up to `end` on one side of a collective. The side has one count or an array of
// them, and one type or an array of them.
template <char count, char counts, char type, char types>
std::uint64_t bytes_of_blocks(const Arguments& arguments, Handles& handles, int first, int end) {
  if (!arguments.has<counts>())
    return handles.bytes((end - first) * arguments.count<count>(), arguments.word<type>());
  std::uint64_t bytes = 0;
  std::int64_t elements = 0;
  for (int block = first; block < end; ++block) {
    const std::int64_t length = arguments.count_in_array<counts>(block);
    elements += length;
    if (arguments.has<types>() && length > 0)
      bytes += handles.bytes(length, handles.abi().handle_in(arguments.pointer<types>(), block));
  }
  return arguments.has<types>() ? bytes : handles.bytes(elements, arguments.word<type>());
}

}  // namespace

void measure_any_collective(Arguments arguments, Handles& handles, Traffic& traffic) {
  const Abi& abi = handles.abi();
  if (arguments.has<'N'>() && !arguments.has<'m'>())
    traffic.group = handles.communicator(abi.handle_in(arguments.pointer<'N'>())).peers;
  if (!arguments.has<'m'>()) return;
  const Word handle = abi.handle(arguments.word<'m'>());
  const Communicator group = handles.communicator(handle);
  traffic.group = group.peers;

  // Across an intercommunicator, the root's group passes MPI_ROOT or MPI_PROC_NULL and contributes no block.
  const int root = arguments.has<'r'>() ? arguments.integer<'r'>() : 0;
  if (group.peers == 0 || (group.is_inter && root == abi.proc_null)) return;
  const bool is_root = arguments.has<'r'>() && root == (group.is_inter ? abi.root : group.rank);
  const bool has_block = !(is_root && group.is_inter);
  const bool is_in_place = arguments.has<'b'>() && arguments.word<'b'>() == abi.in_place;
  const auto outgoing = [&](int blocks) {
    return bytes_of_blocks<'c', 'v', 't', 'w'>(arguments, handles, 0, blocks);
  };
  const auto incoming = [&](int first, int end) {
    return bytes_of_blocks<'C', 'V', 'T', 'W'>(arguments, handles, first, end);
  };

  int blocks = 1;  // In what is sent.
  switch (arguments.call.operation) {
    case Operation::broadcast:
    case Operation::neighbour_gather:
      traffic.sent = outgoing(1);
      break;
    case Operation::reduce:
      (has_block ? traffic.sent : traffic.incoming) = outgoing(1);
      break;
    case Operation::reduce_scatter:
      traffic.sent = outgoing(group.size);
      break;
    case Operation::gather:
    case Operation::all_gather:
      if (has_block) traffic.sent = is_in_place ? incoming(group.rank, group.rank + 1) : outgoing(1);
      if (is_root || !arguments.has<'r'>()) traffic.incoming = incoming(0, group.peers);
      break;
    case Operation::scatter:
      if (is_root) traffic.sent = outgoing(blocks = group.peers);
      if (!is_root) traffic.incoming = incoming(0, 1);
      break;
    case Operation::all_to_all:
      traffic.incoming = incoming(0, blocks = group.peers);
      traffic.sent = is_in_place ? traffic.incoming : outgoing(blocks);
      break;
    case Operation::neighbour_all_to_all:
      blocks = 0;
      for (int neighbour = 0, degree = handles.out_degree(handle); neighbour < degree; ++neighbour) {
        if (handles.is_missing_neighbour(handle, neighbour)) continue;
        ++blocks;
        traffic.sent += bytes_of_blocks<'c', 'v', 't', 'w'>(arguments, handles, neighbour, neighbour + 1);
      }
      break;
    default:
      break;
  }
  traffic.size = blocks > 1 ? (traffic.sent + blocks - 1) / blocks : traffic.sent;
  if (!has_block || (arguments.call.operation == Operation::scatter && !is_root))
    traffic.size = std::max(traffic.size, traffic.incoming);
}

void measure_one_sided(Arguments arguments, Handles& handles, Traffic& traffic) {
  const Abi& abi = handles.abi();
  if (arguments.integer<'x'>() == abi.proc_null) return;
  const bool only_fetches = arguments.has<'o'>() && abi.handle(arguments.word<'o'>()) == abi.no_op;
  if (arguments.has<'t'>() && !only_fetches)
    traffic.sent = handles.bytes(arguments.count<'c'>(), arguments.word<'t'>());
  if (arguments.has<'T'>()) {
    traffic.received = handles.bytes(arguments.count<'C'>(), arguments.word<'T'>());
  } else if (!arguments.has<'c'>()) {
    traffic.received = handles.bytes(1, arguments.word<'t'>());
  }
  traffic.incoming = traffic.received;
  traffic.size = std::max(traffic.sent, traffic.received);
}

void measure_file_access(Arguments arguments, Handles& handles, Traffic& traffic) {
  if (arguments.has<'c'>()) {
    traffic.sent = handles.bytes(arguments.count<'c'>(), arguments.word<'t'>());
  } else {
    traffic.received = handles.bytes(arguments.count<'C'>(), arguments.word<'T'>());
    // A read stops short at the end of the file.
    if (has_status(arguments))
      traffic.received = std::min(traffic.received, handles.bytes_in(arguments.pointer<'S'>()));
  }
  traffic.incoming = traffic.received;
  traffic.size = std::max(traffic.sent, traffic.received);
}

}  // namespace ov::interposer::mpi
