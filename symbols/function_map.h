#pragma once

#include <optional>
#include <unordered_map>

#include "symbols/architecture.h"
#include "symbols/symbol_table.h"
#include "symbols/unwind_table.h"

namespace ov::symbols {

// A contiguous piece of code: a function, a cold part of one, or a PLT stub.
struct Part {
  Range range;
  std::string_view symbol;   // Empty if it has none. For a stub, that of its destination.
  std::uint32_t object = 0;  // As in Symbol.
  bool cold = false;
  bool stub = false;
  Address slot = 0;  // As in Stub.
};

// Divides a module's code into functions, by its symbols where it has them and its unwind tables elsewhere.
class FunctionMap {
 public:
  // The files outlive the map. `symbol_files` includes `file`.
  FunctionMap(const ElfFile& file, std::initializer_list<const ElfFile*> symbol_files);

  const SymbolTable& symbols() const { return symbols_; }

  const ElfFile& file() const { return file_; }
  const Architecture* architecture() const { return architecture_; }

  // It always contains the address.
  Part part_at(Address address);
  // The function that a cold part was split from. Any other part is its own.
  Part owner(const Part& part);
  // A place near a function where other code calls it or takes its address.
  std::optional<Address> nearby_reference(const Part& function);
  // Every symbol that a function has, the best first.
  std::vector<std::string_view> symbols_of(const Part& function) const {
    return symbols_.names_of(function.range);
  }
  // Whether gcc's code hands this outlined function to libgomp as a task, rather than as a region's body.
  bool is_gomp_task(const Part& body);
  // False only for a call that is known never to come back.
  bool returns(const Instruction& call);

 private:
  struct Import {
    std::string_view symbol;
    Address definition = 0;  // Where this module defines it, if it does.
  };

  Import import_at(Address slot);
  void read_imports(const Section& relocations);
  bool import_returns(Address slot);
  bool body_returns(const Part& function);

  const ElfFile& file_;
  const Architecture* architecture_;
  SymbolTable symbols_;
  UnwindTable unwind_;
  std::optional<std::unordered_map<Address, Import>> imports_;
  std::unordered_map<Address, bool> returns_;
};

}  // namespace ov::symbols
