#pragma once

#include <string>

#include "base/kinds.h"
#include "profile/schema.h"

namespace ov::profile {

// An ELF file that a process had loaded. Addresses in it are the file's own virtual addresses.
struct Module {
  std::string path;
  std::string build_id;  // Hexadecimal. Where it is empty, size and modified_ns identify the file.
  std::uint64_t size = 0;
  std::uint64_t modified_ns = 0;
  ModuleRole role = ModuleRole::library;

  static void fields(auto& self, auto&& field) {
    field(1, self.path);
    field(2, self.build_id);
    field(3, self.size);
    field(4, self.modified_ns);
    field(5, self.role);
  }
  bool operator==(const Module&) const = default;

  // Equal for the same binary, in any process on any host.
  std::string key() const {
    return build_id.empty() ? path + ':' + std::to_string(size) + ':' + std::to_string(modified_ns)
                            : build_id;
  }
};

}  // namespace ov::profile
