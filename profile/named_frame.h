// Frames that are no address in an ELF file: Python functions, the user's regions, and generated code whose
// run-time system published its name.
//
// A process's file stores them by name. For analysis, each kind is a module of its own, in which a hash of
// the name stands for the address. So every table and export treats them as it treats compiled functions.
#pragma once

#include <string>

#include "profile/names.h"

namespace ov::profile {

struct NamedFrame {
  NamedFrameKind kind = NamedFrameKind::generated;
  std::string name;
  std::string file;  // Its source file, or empty.
  std::uint32_t first_line = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.kind);
    field(2, self.name);
    field(3, self.file);
    field(4, self.first_line);
  }
  bool operator==(const NamedFrame&) const = default;

  // The same in every process. The address of one of its lines is this plus the line's number.
  std::uint64_t address() const;
};

// One line of a named frame. Line 0 is unknown.
struct NamedLine {
  NamedFrame frame;
  std::uint32_t line = 0;

  static void fields(auto& self, auto&& field) {
    field(1, self.frame);
    field(2, self.line);
  }
};

Module module_of(NamedFrameKind kind);

// What symbols::resolve gives for addresses, for these lines. They may repeat, and be in any order.
std::vector<ModuleNames> names_of(const std::vector<NamedLine>& lines);

}  // namespace ov::profile
