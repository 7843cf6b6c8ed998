#pragma once

#include "interposer/loader.h"

namespace ov::interposer::kokkos {

// If the object may hold Kokkos, arranges that Kokkos loads our tool, unless the user has chosen another.
void notice_object(const LoadedObject& object);

}  // namespace ov::interposer::kokkos
