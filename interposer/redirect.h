// Puts a wrapper in front of a library's function without exporting its name.
//
// The library's own entry in its dynamic symbol table is changed, so every later look-up that would have
// found the function finds the wrapper: lazy binding, libraries loaded later, dlsym on any handle. References
// that are bound already are changed too. No code is modified, and whatever was bound elsewhere stays so.
#pragma once

#include <span>
#include <string_view>

#include "interposer/loader.h"

namespace ov::interposer {

struct Redirection {
  std::string_view name;
  void* function;
  void* wrapper;
};

// For functions that `library` defines. No thread may be calling them yet.
void redirect(const LoadedObject& library, std::span<const Redirection> redirections);

// For pointers to functions in the library's own data, up to `distance` bytes on either side of `slot`.
void redirect_pointers_near(const LoadedObject& library, const void* slot, std::size_t distance,
                            std::span<const Redirection> redirections);

// Binds one object's calls of `name` to `wrapper`.
void rebind(const LoadedObject& object, std::string_view name, void* wrapper);

}  // namespace ov::interposer
