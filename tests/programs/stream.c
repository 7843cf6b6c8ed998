// stream: one loop over arrays that no cache holds.
#include <stdlib.h>

enum { length = 1 << 23 };

// The test of comparisons names this loop by its lines.
__attribute__((noipa)) static void add(double* restrict sum, const double* restrict more) {
  // One addition an iteration.
  for (long i = 0; i < length; ++i) {
    sum[i] += more[i];
  }
}

int main(void) {
  double *sum = calloc(length, sizeof(double)), *more = calloc(length, sizeof(double));
  for (int pass = 0; pass < 60; ++pass) add(sum, more);
  return 0;
}
