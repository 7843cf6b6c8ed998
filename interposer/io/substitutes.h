// An older glibc lacks some of the functions that we export, or has them in a library that may be loaded
// later. A program that finds ours must still get what it asked for.
#pragma once

#include "interposer/hooks.h"

namespace ov::interposer::io {

// Null if failing with ENOSYS will do.
void* substitute_for(Hook hook);

}  // namespace ov::interposer::io
