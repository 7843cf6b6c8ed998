#pragma once

#include "symbols/symbol_table.h"

namespace ov::symbols {

// For ModuleNames::linked_libraries. A library is known by an inner function that any use of it links in.
std::uint32_t find_linked_libraries(const SymbolTable& symbols);

}  // namespace ov::symbols
