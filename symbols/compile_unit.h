#pragma once

#include <elfutils/libdw.h>

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "symbols/bytes.h"
#include "symbols/readable_name.h"

namespace ov::symbols {

struct SourceLine {
  const std::string* file = nullptr;  // Within one unit, equal paths are one pointer.
  std::uint32_t line = 0;             // Zero if unknown, and `file` is then null.
  Address since = 0;  // Where its row of the line table starts. Zero if it comes from elsewhere.
};

// Without the ranges of functions that the linker discarded.
std::vector<Range> code_ranges(Dwarf_Die& die);

// Calls visit(die, context) on the entries under `root`, parents first. It returns the context for that
// entry's children, or nothing to skip them.
template <class Context, class Visit>
void walk_entries(Dwarf_Die root, Context context, Visit visit) {
  constexpr std::size_t max_depth = 1024;
  std::vector<std::pair<Dwarf_Die, Context>> path;
  Dwarf_Die next;
  if (dwarf_child(&root, &next) == 0) path.emplace_back(next, context);
  while (!path.empty()) {
    auto [die, outer] = path.back();
    // A damaged sibling link could lead backwards.
    if (dwarf_siblingof(&die, &next) == 0 && next.addr > die.addr) {
      path.back().first = next;
    } else {
      path.pop_back();
    }
    const std::optional<Context> inner = visit(die, outer);
    if (inner && path.size() < max_depth && dwarf_child(&die, &next) == 0) path.emplace_back(next, *inner);
  }
}

// The debug information of one source file: its line table and its functions.
class CompileUnit {
 public:
  explicit CompileUnit(Dwarf_Die die);

  const std::string& producer() const { return producer_; }
  Language language() const { return language_; }
  // The name in a Fortran PROGRAM statement, if there is one.
  const std::string& main_program() const { return main_program_; }

  SourceLine line_at(Address address);
  // The first of the lines that share a function's first address.
  SourceLine opening_line(Address start);
  std::optional<Dwarf_Die> function_at(Address address);

  SourceLine declaration(Dwarf_Die& function);
  SourceLine call_site(Dwarf_Die& inlined_call);
  // The symbol of a function or inlined call, or failing that its name in the source.
  static std::string_view symbol(Dwarf_Die& function);
  std::string name(Dwarf_Die& function);

 private:
  struct Extent {
    Address end;
    Dwarf_Die function;
  };

  void add_function(Dwarf_Die& die, const char* module);
  void index_functions(bool nested);
  SourceLine source_line(Dwarf_Die& unit, const char* file, std::uint64_t line);
  SourceLine source_line(Dwarf_Line* row);
  SourceLine source_line(Dwarf_Die& die, unsigned file_attribute, unsigned line_attribute);

  Dwarf_Die die_;
  Dwarf_Die entries_;  // The same, unless they are in a .dwo file.
  Dwarf_Lines* rows_ = nullptr;
  std::size_t row_count_ = 0;
  std::string producer_;
  std::string main_program_;
  bool made_at_link_ = false;  // By GCC's link-time optimisation.
  Language language_ = Language::unknown;
  std::map<Address, Extent> functions_;
  bool nested_indexed_ = false;
  std::unordered_map<const void*, const char*> fortran_modules_;  // By the entry of each procedure.
  std::set<std::string> paths_;
  std::unordered_map<const char*, const std::string*> path_of_;
};

}  // namespace ov::symbols
