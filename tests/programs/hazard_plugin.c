// A plugin with thread-local data. NAME is its busy function, and PAD the size of that function's frame.
#include "busy.h"

__thread long calls[64];

__attribute__((noipa)) static long NAME(double ms) {
  volatile char pad[PAD];
  pad[0] = 1;
  use_cpu(ms);
  return calls[0] += pad[0];
}

long run_plugin(double ms) {
  return NAME(ms);
}
