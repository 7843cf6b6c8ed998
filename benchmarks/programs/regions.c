// The time of an OpenMP region with next to nothing in it.
#include "timing.h"

static void region(void) {
#pragma omp parallel
  __asm__ volatile("");
}

int main(void) {
#pragma omp parallel
  outlast_start_up();
  time_steps("region", region, 200);
  return 0;
}
