#pragma once

#include "profile/names.h"
#include "symbols/debug_info.h"
#include "symbols/function_map.h"

namespace ov::symbols {

// One module's file with its debug files, and the names that they give its functions.
class Binary {
 public:
  // `path` is where the file was when it ran.
  Binary(std::unique_ptr<ElfFile> file, const std::string& path, const Directories& directories);

  FunctionMap& functions() { return functions_; }
  // Does ahead, on several cores, what unit_at would do for each.
  void read_units(std::span<const Address> addresses) {
    if (debug_info_) debug_info_->read_units(addresses);
  }
  // Null without debug information for the address.
  CompileUnit* unit_at(Address address) { return debug_info_ ? debug_info_->unit_at(address) : nullptr; }

  struct Identity {
    std::string name;
    profile::FunctionKind kind = profile::FunctionKind::named;
    SourceLine declaration;
  };
  Identity identify(const Part& function);

 private:
  std::string symbol_name(std::string_view symbol, Address start);
  std::string name_if_folded(const Part& function);
  std::string name_by_address(Address start) const;
  std::string outlined_parent(Part body);

  std::string file_name_;
  std::unique_ptr<ElfFile> file_;
  std::unique_ptr<ElfFile> debug_file_;
  FunctionMap functions_;
  std::optional<DebugInfo> debug_info_;
};

}  // namespace ov::symbols
