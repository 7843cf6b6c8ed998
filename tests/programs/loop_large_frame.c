// The only counter that lasts from one sample to the next lies above a large automatic array.
#include <stdio.h>

static volatile double sink;

__attribute__((noipa)) void sum_often(long rounds, int n) {
  double values[n];
  for (int i = 0; i < n; ++i) values[i] = i;
  double sum = 0;
  for (volatile long round = 0; round < rounds; round = round + 1) {
    for (int i = 0; i < n; ++i) sum += values[i];
  }
  sink = sum;
}

int main(void) {
  enum { rounds = 800000, length = 1000 };
  sum_often(rounds, length);
  printf("%g\n", (double)rounds * length);
  return 0;
}
