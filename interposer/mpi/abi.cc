#include "interposer/mpi/abi.h"

#include "interposer/dynamic_section.h"

namespace ov::interposer::mpi {
namespace {

constexpr Abi mpich_abi{.kind = Abi::Kind::mpich,
                        .handle_mask = 0xffffffff,
                        .comm_world = 0x44000000,
                        .comm_null = 0x04000000,
                        .type_null = 0x0c000000,
                        .byte_type = 0x4c00010d,
                        .no_op = 0x5800000e,
                        .in_place = ~Word{0},
                        .status_ignore = 1,
                        .request_null = 0x2c000000,
                        .complete_request = 0x6c000000,
                        .complete_request_mask = 0xfc000000,
                        .proc_null = -1,
                        .root = -3,
                        .cartesian = 2,
                        .graph = 1,
                        .distributed_graph = 3};

constexpr Abi standard_abi{.kind = Abi::Kind::standard,
                           .handle_mask = ~Word{0},
                           .comm_world = 0x101,
                           .comm_null = 0x100,
                           .type_null = 0x200,
                           .byte_type = 0x247,
                           .no_op = 0x3d,
                           .in_place = 1,
                           .status_ignore = 0,
                           .request_null = 0x180,
                           .proc_null = -3,
                           .root = -4,
                           .cartesian = 211,
                           .graph = 212,
                           .distributed_graph = 213};

// Open MPI's predefined handles are the addresses of its variables.
Abi open_mpi_abi(const DynamicSection& library) {
  // The executable may hold a copy of a variable, which the library then uses in place of its own.
  const auto variable = [&](std::string_view name) {
    const void* const bound =
        library.find_binding(name, [&](std::string_view other, const void*) { return other == name; });
    return reinterpret_cast<Word>(bound != nullptr ? bound : library.address_of(library.symbol(name)));
  };
  return {.kind = Abi::Kind::open_mpi,
          .handle_mask = ~Word{0},
          .comm_world = variable("ompi_mpi_comm_world"),
          .comm_null = variable("ompi_mpi_comm_null"),
          .type_null = variable("ompi_mpi_datatype_null"),
          .byte_type = variable("ompi_mpi_byte"),
          .no_op = variable("ompi_mpi_op_no_op"),
          .in_place = 1,
          .status_ignore = 0,
          .request_null = variable("ompi_request_null"),
          .complete_request = variable("ompi_request_empty"),
          .complete_request_mask = 0xffffffff,
          .proc_null = -2,
          .root = -4,
          .cartesian = 1,
          .graph = 2,
          .distributed_graph = 3};
}

}  // namespace

// A library's name or version text proves nothing, since translation layers pass on another's. These symbols
// are part of the interfaces themselves.
Abi Abi::of(const LoadedObject& library) {
  const DynamicSection symbols(library);
  if (symbols.symbol("ompi_mpi_comm_world") != nullptr) return open_mpi_abi(symbols);
  int major = -1, minor = -1;
  if (void* const get_version = symbols.function("PMPI_Abi_get_version"))
    reinterpret_cast<int (*)(int*, int*)>(get_version)(&major, &minor);
  if (major == 1) return standard_abi;
  return major < 0 && symbols.function("MPIR_Dup_fn") != nullptr ? mpich_abi : Abi{};
}

}  // namespace ov::interposer::mpi
