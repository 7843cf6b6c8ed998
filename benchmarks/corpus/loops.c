// Faults in how a program is built or profiled. The fixes are options, so each pair does the same work.
#include "corpus.h"

__attribute__((noipa)) float sum_squares(const float* values, int length) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < length; ++i) sum += values[i] * values[i];  // @sum
  return sum;
}

__attribute__((noipa)) unsigned count_bits(unsigned limit) {
  unsigned bits = 0;
  for (unsigned number = 0; number < limit; ++number) {
    for (unsigned rest = number; rest != 0; rest >>= 1) bits += rest & 1;
  }
  return bits;
}

int main(void) {
  static float values[2048];
  if (!is_pair("scalar_sum")) return count_bits(25000000) == 0;
  for (int step = 0; step < 200000; ++step) sum_squares(values, 2048);
  return 0;
}
