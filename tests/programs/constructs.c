// OpenMP constructs. The tests find the directives by the comments on their lines.
#include "hazard.h"

#define KEEP __attribute__((noinline))

KEEP static void tile(void) {
  use_cpu(3);
}

KEEP void factor(void) {
#pragma omp parallel num_threads(2)  // factor
#pragma omp single
  for (int i = 0; i < 30; ++i) {
#pragma omp task  // tile
    {
      tile();
      asm volatile("");
    }
  }
}

KEEP void sweep(void) {
#pragma omp parallel num_threads(2)  // sweep
#pragma omp single
#pragma omp taskloop grainsize(1)  // strip
  for (int i = 0; i < 30; ++i) tile();
}

KEEP static void nest(int depth) {
  if (depth == 0) return use_cpu(60);
#pragma omp parallel num_threads(1)
  nest(depth - 1);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    nest(atoi(argv[1]));
  } else {
    factor();
    sweep();
  }
  puts("done");
}
