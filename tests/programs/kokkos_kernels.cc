// Usage: kokkos_kernels [own-callback] [KOKKOS OPTIONS]
#include <Kokkos_Core.hpp>
#include <cstdio>
#include <cstring>

#include "busy.h"

int main(int argc, char** argv) {
  if (argc > 1 && std::strcmp(argv[1], "own-callback") == 0) {
    Kokkos::Tools::Experimental::set_push_region_callback(
        [](const char* name) { std::printf("own %s\n", name); });
  }
  Kokkos::initialize(argc, argv);
  long sum = 0;
  Kokkos::Profiling::pushRegion("time loop");
  for (int step = 0; step < 3; ++step) {
    Kokkos::parallel_for("advance", 1, [](int) { use_cpu(20); });
    Kokkos::parallel_reduce(
        "norm", 100, [](int i, long& part) { part += i; }, sum);
  }
  Kokkos::Profiling::popRegion();
  Kokkos::finalize();
  std::printf("sum %ld\n", sum);
  std::fflush(stdout);
  return std::system("env | grep KOKKOS; true");
}
