// Loops whose iterations don't follow from those of the loop around them. Prints each one's iterations.
#include <stdio.h>

enum { length = 1000, calls = 450000, rounds = 9000000 };
double values[length];
static volatile double sink;

#define SUM(name, factor)                                  \
  __attribute__((noipa)) void name(int n) {                \
    double sum = 0;                                        \
    for (int i = 0; i < n; ++i) sum += values[i] * factor; \
    sink = sum;                                            \
  }
SUM(first_of_three, 2)
SUM(second_of_three, 3)
SUM(third_of_three, 5)

__attribute__((noipa)) void call_in_turn(void (**functions)(int), long times, int n) {
  for (long i = 0; i < times; ++i) functions[i % 3](n);
}

// The inner loop runs in one round of 64.
__attribute__((noipa)) void seldom(long times, int n) {
  double sum = 0;
  for (long i = 0; i < times; ++i) {
    sum = sum / 3 + 1;
    if (i % 64 != 0) continue;
    for (int j = 0; j < n; ++j) sum += values[j];
  }
  sink = sum;
}

int main(void) {
  void (*functions[])(int) = {first_of_three, second_of_three, third_of_three};
  call_in_turn(functions, calls, length);
  seldom(rounds, length);
  printf("first_of_three %g\nseldom %g\n", calls / 3.0 * length, rounds / 64.0 * length);
  return 0;
}
