// Native code for Python to call.
#include <time.h>

static double thread_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

__attribute__((noinline)) void burn_natively(int ms) {
  for (const double end = thread_ms() + ms; thread_ms() < end;) {
    for (volatile int i = 0; i < 50000; ++i) continue;
  }
}

void call_back(void (*function)(void)) {
  function();
  __asm__ volatile("");  // No tail call.
}

void open_region(int ms) {
#pragma omp parallel num_threads(2)
  burn_natively(ms);
  __asm__ volatile("");
}
