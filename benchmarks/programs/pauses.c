// pauses MS: spins on the clock, 35 frames deep, and prints each gap that it sees, in nanoseconds.
#include "timing.h"

enum { frames = 35, frames_of_others = 7, shortest_gap = 700, most_gaps = 1 << 16 };

static uint32_t gaps[most_gaps];
static int count;

__attribute__((noinline)) static void spin(uint64_t length) {
  outlast_start_up();
  const uint64_t start = now();
  for (uint64_t last = start; last - start < length && count < most_gaps;) {
    const uint64_t time = now();
    if (time - last > shortest_gap) gaps[count++] = time - last;
    last = time;
  }
}

__attribute__((noinline)) static void descend(int depth, uint64_t length) {
  volatile char frame[96] = {0};
  depth > 1 ? descend(depth - 1, length) : spin(length);
  ++frame[0];
}

int main(int argc, char** argv) {
  for (int i = 0; i < most_gaps; ++i) ((volatile uint32_t*)gaps)[i] = 0;
  descend(frames - frames_of_others, (argc > 1 ? atol(argv[1]) : 1000) * 1000000);
  for (int i = 0; i < count; ++i) printf("%u\n", gaps[i]);
  return 0;
}
