// Two functions with the same code, for a linker to fold. Only the second runs. Also built as C++.
#include "busy.h"

#define TWIN(name)                                                                  \
  __attribute__((noinline)) void name(volatile double* cells, long count) {         \
    for (long i = 0; i < count; ++i) cells[i & 7] = cells[(i + 7) & 7] * 0.999 + 1; \
  }
TWIN(smooth_dye)
TWIN(smooth_pressure)

int main(int argc, char** argv) {
  double cells[8] = {0};
  if (argc > 5) smooth_dye(cells, argv[1][0]);
  while (thread_cpu_ms() < 60) smooth_pressure(cells, 1000000 + argc);
}
