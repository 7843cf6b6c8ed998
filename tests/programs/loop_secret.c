// Keeps its argument in a register and on the stack throughout a hot loop.
#include <stdlib.h>

__attribute__((noipa)) unsigned long mix(unsigned long secret, long count) {
  volatile unsigned long on_stack = secret;
  unsigned long state = 1;
  for (long i = 0; i < count; ++i) state = state * secret + 1;
  return state + on_stack;
}

int main(int argc, char** argv) {
  return argc != 2 || mix(strtoul(argv[1], NULL, 16), 100000000) == 0;
}
