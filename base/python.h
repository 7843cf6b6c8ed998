#pragma once

#include <cstdint>

namespace ov {

// The versions of CPython 3 whose frames can be read.
inline constexpr int oldest_python_minor = 9, newest_python_minor = 14;

// How far a process's Python frames could be read. The values are part of the file format.
enum class PythonState : std::uint8_t {
  none,   // No interpreter was seen.
  found,  // No sample has met Python code yet.
  read,
  unknown_version,  // Too old, too new, or an alpha or beta release.
  unreadable,       // Its structures are not those of its version, as in a build with Py_TRACE_REFS.
};

}  // namespace ov
