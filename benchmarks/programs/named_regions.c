// The time of one named region, begun 10 frames deep. Usage: named_regions BATCH
#include "../../interposer/ovcollect.h"
#include "timing.h"

static int batch;

static void region(void) {
  ovcollect_begin("pressure solve");
  ovcollect_end("pressure solve");
}

__attribute__((noinline)) static int time_at_depth(int frames) {
  volatile int kept = frames;
  if (frames > 0) return time_at_depth(frames - 1) + kept;
  time_steps("pair", region, batch);
  return 0;
}

int main(int argc, char** argv) {
  batch = atoi(argv[argc - 1]);
  time_at_depth(5);
}
