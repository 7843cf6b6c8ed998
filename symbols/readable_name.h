// From the linker's name for a function to the one its author wrote.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ov::symbols {

// What is known of the code that a symbol came from.
enum class Language : std::uint8_t {
  unknown,
  gnu,  // From one of GCC's compilers, so `_mp_` does not end the name of a module.
  c,
  go,  // From a binary that has Go code, in whose names a dot separates the parts.
};

// Demangled, without a return type, and without the suffix of a clone, a cold part or an OpenMP body.
std::string readable_name(std::string_view symbol, Language language = Language::unknown);

// A Fortran main program has the same symbol, whatever its name.
inline bool is_fortran_main(std::string_view symbol) {
  return symbol == "MAIN__" || symbol == "MAIN_" || symbol == "_QQmain";
}

// For `solve.cold`, `solve`.
std::optional<std::string_view> cold_part_owner(std::string_view symbol);

// What the symbol of an OpenMP construct's body says about it.
struct OutlinedSymbol {
  std::string_view parent;  // Empty from clang 16 and earlier.
  std::uint32_t line = 0;
  std::uint32_t number = 0;
  bool task = false;
};
std::optional<OutlinedSymbol> parse_outlined(std::string_view symbol);

// `solve [OpenMP line 42]`, or `solve [OpenMP #1]` where the line is unknown.
std::string outlined_name(const std::string& parent, const OutlinedSymbol& outlined);

// Whether outlined_name made this name for a task.
inline bool is_task_name(std::string_view name) {
  return name.find(" [OpenMP task ") != std::string_view::npos;
}

}  // namespace ov::symbols
