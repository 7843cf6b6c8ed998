// rebuilt [STEPS [SLEEP_US]]: a serial part of 100 ms, a kernel of 10 ms a step that OpenMP can share, and a
// sleep. -DINLINE has the compiler inline the kernel.
#include <stdlib.h>
#include <unistd.h>

#include "busy.h"

#ifdef INLINE
#define KERNEL __attribute__((always_inline)) static inline
#else
#define KERNEL __attribute__((noipa))
#endif

__attribute__((noipa)) void setup(void) {
  use_cpu(100);
}

KERNEL void solve(int steps) {
#pragma omp parallel for
  for (int step = 0; step < steps; ++step) {
    use_cpu(10);
  }
}

int main(int argc, char** argv) {
  setup();
  solve(argc > 1 ? atoi(argv[1]) : 20);
  if (argc > 2) usleep(atoi(argv[2]));
  return 0;
}
