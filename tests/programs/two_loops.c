// two_loops FIRST SECOND: two loops of one function, whose lengths are in that ratio.
#include <stdlib.h>

static volatile double sink = 1;

int main(int argc, char** argv) {
  const long first = 20000000 * atol(argv[1]), second = 20000000 * atol(argv[argc - 1]);
  double value = sink;
  for (long i = 0; i < first; ++i) value = value * 0.5 + 1;
  for (long i = 0; i < second; ++i) value = value * 0.25 + 2;
  sink = value;
  return 0;
}
