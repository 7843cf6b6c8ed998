// libovcollect-kokkos.so: makes a named region of each of Kokkos's kernels and regions.
#include <cstdint>

#include "interposer/ovcollect.h"

#define OV_KOKKOS_HOOK extern "C" [[gnu::visibility("default")]]

namespace {

// The program may later set a callback of its own for a kernel's begin, and leave ours for its end.
constexpr std::uint64_t our_kernel = 0x6f76636f6c6c6563;

void begin_kernel(const char* name, std::uint64_t* kernel) {
  *kernel = our_kernel;
  ovcollect_begin(name);
}

void end_kernel(std::uint64_t kernel) {
  if (kernel == our_kernel) ovcollect_end(nullptr);
}

}  // namespace

#define OV_KOKKOS_KERNEL(kind)                                                                       \
  OV_KOKKOS_HOOK void kokkosp_begin_##kind(const char* name, std::uint32_t, std::uint64_t* kernel) { \
    begin_kernel(name, kernel);                                                                      \
  }                                                                                                  \
  OV_KOKKOS_HOOK void kokkosp_end_##kind(std::uint64_t kernel) {                                     \
    end_kernel(kernel);                                                                              \
  }

OV_KOKKOS_KERNEL(parallel_for)
OV_KOKKOS_KERNEL(parallel_reduce)
OV_KOKKOS_KERNEL(parallel_scan)

OV_KOKKOS_HOOK void kokkosp_push_profile_region(const char* name) {
  ovcollect_begin(name);
}

OV_KOKKOS_HOOK void kokkosp_pop_profile_region() {
  ovcollect_end(nullptr);
}

// Otherwise Kokkos would wait for every device before each call of ours. The settings begin with this flag.
OV_KOKKOS_HOOK void kokkosp_request_tool_settings(std::uint32_t, bool* requires_global_fencing) {
  *requires_global_fencing = false;
}
