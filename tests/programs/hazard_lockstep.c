// hazard_lockstep MS: a loop of exactly that period on the wall clock, a tenth of it in one function. Prints
// that function's share of the time that the thread ran.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

// A long gap between two looks at the clock was spent off the CPU.
#define PART(name)                                                        \
  __attribute__((noipa)) static long name(long period) {                  \
    long ran = 0;                                                         \
    for (long last = now_ns(), time; HOLDS(last % period); last = time) { \
      time = now_ns();                                                    \
      if (time - last < 100000) ran += time - last;                       \
    }                                                                     \
    return ran;                                                           \
  }
#define HOLDS(phase) (phase < period / 10)
PART(tenth)
#undef HOLDS
#define HOLDS(phase) (phase >= period / 10)
PART(rest)

int main(int argc, char** argv) {
  const long period = argc > 1 ? atol(argv[1]) * 1000000 : 1000000;
  long first = 0, second = 0;
  while (first + second < 750000000) {
    first += tenth(period);
    second += rest(period);
  }
  printf("%f\n", 100.0 * first / (first + second));
  return 0;
}
