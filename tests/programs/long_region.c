// long_region pause|kill: a whole run in one parallel region, which holds a pause or never closes.
// long_region flicker: pauses far more often than the kernel ticks, and prints the CPU time outside the
// pauses.
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "busy.h"
#include "ovcollect.h"

static void flicker(void) {
  double recorded_ms = -thread_cpu_ms();
  for (int i = 0; i < 100; ++i) {
    use_cpu(0.5);
    ovcollect_pause();
    recorded_ms += thread_cpu_ms();
    use_cpu(1);
    recorded_ms -= thread_cpu_ms();
    ovcollect_resume();
  }
  printf("%f\n", recorded_ms + thread_cpu_ms());
}

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "flicker") == 0) {
    flicker();
    return 0;
  }
#pragma omp parallel num_threads(2)
  {
    use_cpu(100);
#pragma omp barrier
#pragma omp master
    {
      if (argc > 1 && strcmp(argv[1], "kill") == 0) raise(SIGKILL);
      ovcollect_pause();
      usleep(200000);
      ovcollect_resume();
    }
  }
  return 0;
}
