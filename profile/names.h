// What the sampled addresses of one module mean. Stored in the experiment, so that a report needs no binary.
#pragma once

#include <optional>
#include <string>

#include "profile/module.h"
#include "profile/schema.h"

namespace ov::profile {

enum class FunctionKind : std::uint8_t {
  named,
  unnamed,   // No symbol covers it. It is named by its module and its start, from the unwind tables.
  outlined,  // The body of an OpenMP construct, named after its function and line.
  stub,      // A PLT entry.
  // The three kinds of named frame.
  generated,
  python,
  named_region,
  count
};

// A cold part that the compiler split off belongs to the function it came from.
struct Function {
  std::uint64_t start = 0;
  std::string name;  // Ready to show: demangled, `module::procedure` for Fortran.
  FunctionKind kind = FunctionKind::named;
  std::uint32_t file = none;
  std::uint32_t line = 0;
  std::uint32_t producer = none;

  static void fields(auto& self, auto&& field) {
    field(1, self.start);
    field(2, self.name);
    field(3, self.kind);
    field(4, self.file);
    field(5, self.line);
    field(6, self.producer);
  }
  bool operator==(const Function&) const = default;
};

// A loop in the machine code that holds a sampled address, itself or through a nested loop. Parents come
// first.
struct Loop {
  std::uint32_t function = 0;
  std::uint32_t parent = none;
  // From 0, among all its function's loops, sampled or not. So it is the same on every host.
  std::uint32_t number = 0;
  std::uint64_t header = 0;
  bool has_children = false;  // Sampled or not.
  std::uint32_t file = none;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
  // Floating-point arithmetic outside its nested loops. Counted on x86-64 only.
  std::uint32_t scalar_instructions = 0;
  std::uint32_t vector_instructions = 0;
  std::uint32_t vector_bits = 0;  // The width of most of the vector ones.

  static void fields(auto& self, auto&& field) {
    field(1, self.function);
    field(2, self.parent);
    field(3, self.number);
    field(4, self.header, Differences{});
    field(5, self.has_children);
    field(6, self.file);
    field(7, self.first_line);
    field(8, self.last_line);
    field(9, self.scalar_instructions);
    field(10, self.vector_instructions);
    field(11, self.vector_bits);
  }
  bool operator==(const Loop&) const = default;
};

// A call that the compiler inlined. Parents come first.
struct InlinedCall {
  std::uint32_t parent = none;  // The inlined call that holds this one; `none` directly in the function.
  std::string name;
  std::uint32_t call_file = none;
  std::uint32_t call_line = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.parent);
    field(2, self.name);
    field(3, self.call_file);
    field(4, self.call_line);
  }
  bool operator==(const InlinedCall&) const = default;
};

// One address. `loop`, `inlined`, `file` and `line` are the innermost ones.
struct Site {
  std::uint64_t address = 0;
  std::uint32_t function = none;
  std::uint32_t loop = none;
  std::uint32_t inlined = none;
  std::uint32_t file = none;
  std::uint32_t line = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.address, Differences{});
    field(2, self.function, Differences{});
    field(3, self.loop, Differences{});
    field(4, self.inlined, Differences{});
    field(5, self.file, Differences{});
    field(6, self.line, Differences{});
  }
  bool operator==(const Site&) const = default;
};

enum class BinaryState : std::uint8_t {
  read,
  missing,  // It could not be opened, so there are no sites.
  changed,  // The file is not the one that ran, so there are no sites.
};

// Libraries whose functions have names that an application could also give to its own, such as dgemm_naive.
enum class LinkedLibrary : std::uint8_t { blas, fftw, open_mpi };

struct ModuleNames {
  Module module;
  BinaryState state = BinaryState::read;
  std::vector<std::string> files;      // Source paths, absolute where the debug information allows.
  std::vector<std::string> producers;  // DW_AT_producer: the compiler and its options.
  std::vector<Function> functions;
  Table<Loop> loops;
  std::vector<InlinedCall> inlined_calls;
  Table<Site> sites;  // Ordered by address.
  // Bit i is set if LinkedLibrary i is linked into this file. Unknown in version 1.
  std::optional<std::uint32_t> linked_libraries;

  static void fields(auto& self, auto&& field) {
    field(1, self.module);
    field(2, self.state);
    field(3, self.files);
    field(4, self.producers);
    field(5, self.functions);
    field(6, self.loops);
    field(7, self.inlined_calls);
    field(8, self.sites);
    field(20, self.linked_libraries);
  }
  bool operator==(const ModuleNames&) const = default;
};

}  // namespace ov::profile
