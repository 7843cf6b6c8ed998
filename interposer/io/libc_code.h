// An application's library may have its own `access` or `truncate`, with any arguments. A wrapper takes an
// argument for a path only if the function behind it is libc's.
#pragma once

#include "interposer/loader.h"

namespace ov::interposer::io {

inline constinit LoadedObject libc_object;  // Set by find_all_next.

inline bool is_of_libc(const void* function) {
  return reinterpret_cast<std::uint64_t>(function) - libc_object.low < libc_object.high - libc_object.low;
}

}  // namespace ov::interposer::io
