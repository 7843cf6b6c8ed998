#pragma once

#include <string_view>

#include "interposer/loader.h"

namespace ov::interposer::kokkos {

// A function that the executable has but does not export. Null if it has none, or is stripped.
void* unexported_function(const LoadedObject& executable, std::string_view name);

}  // namespace ov::interposer::kokkos
