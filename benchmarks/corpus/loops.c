// Faults in how a program is built or profiled. The fixes are options, so each pair does the same work.
#include "corpus.h"

__attribute__((noipa)) unsigned count_bits(unsigned limit) {
  unsigned bits = 0;
  for (unsigned number = 0; number < limit; ++number) {
    for (unsigned rest = number; rest != 0; rest >>= 1) bits += rest & 1;
  }
  return bits;
}

int main(void) {
  return count_bits(25000000) == 0;
}
