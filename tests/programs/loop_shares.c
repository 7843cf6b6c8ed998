// Three loops that take 60%, 30% and 10% of the time. A comment that starts with @ names its line for the
// tests.
#include "busy.h"

enum { size = 2048, rounds = 400 };
double a[size], b[size];

__attribute__((noinline)) void nests(int which, int n) {
  for (int round = 0; round < n; ++round) {  // @outer
    if (which == 0) {
      for (int i = 0; i < size; ++i) a[i] = a[i] * 0.5 + b[i];  // @sixty
    } else if (which == 1) {
      for (int i = 0; i < size; ++i) b[i] = a[i] * 0.25 + 1;  // @thirty
    } else {
      for (int i = 0; i < size; ++i) a[i] = a[i] - b[i] + round;  // @ten
    }
    __asm__ volatile("" ::: "memory");
  }
}

int main(int argc, char** argv) {
  (void)argv;
  const double until_ms[] = {360, 540, 600};
  const double start = thread_cpu_ms();
  for (int which = 0; which < 3; ++which) {
    while (thread_cpu_ms() - start < until_ms[which]) nests(which, rounds * argc);
  }
  return 0;
}
