// busy [FIRST_MS [SECOND_MS]]: uses that much CPU time in one function, and then in another.
#include "busy.h"

#include <stdlib.h>

__attribute__((noipa)) void first_work(double ms) {
  use_cpu(ms);
}

__attribute__((noipa)) void second_work(double ms) {
  use_cpu(ms);
}

int main(int argc, char** argv) {
  first_work(argc > 1 ? atof(argv[1]) : 60);
  second_work(argc > 2 ? atof(argv[2]) : 0);
  return 0;
}
