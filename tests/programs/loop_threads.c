// Two threads with different trip counts, and then OpenMP regions that are over long before the next sample.
// Prints the iterations of the second loop.
#include <omp.h>
#include <stdio.h>

enum { length = 60000, steps = 5000 };

static double a[length];
double sums[2];

__attribute__((noipa)) double sum_own(int count) {
  double sum = 0;
  for (int i = 0; i < count; ++i) sum += a[i];
  return sum;
}

__attribute__((noipa)) void relax(int count) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < count; ++i) a[i] = 1 / (2 + a[i]);
}

int main(void) {
#pragma omp parallel num_threads(2)
  for (int step = 0; step < 50000; ++step)
    sums[omp_get_thread_num()] += sum_own(1000 + 2000 * omp_get_thread_num());
  for (int step = 0; step < steps; ++step) relax(length);
  printf("%d\n", length * steps);
  return 0;
}
