// Faults in how a program uses memory.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <pthread.h>

static void* volatile last_block;

__attribute__((noinline)) void use_scratch(size_t size) {
  last_block = malloc(size);
  memset(last_block, 1, size);
  free(last_block);
}

__attribute__((noinline)) void save_state(size_t size) {
  last_block = malloc(size);
  memset(last_block, 1, size);  // @state
  if (fixed) free(last_block);
}

__attribute__((noinline)) void relax_grid(double ms) {
  use_cpu(ms);
}

// The steps keep to the wall clock, so that the growth is steady on a busy machine too.
static void run_steps(void) {
  const double start = wall_s();
  for (int step = 1; step <= 50; ++step) {
    use_scratch(1 << 20), save_state(2 << 20);
    while (wall_s() < start + (fixed ? 0.01 : 0.024) * step) relax_grid(1);
  }
}

enum { half = 48 << 20 };

__attribute__((noinline)) void set_grid(volatile char* part) {
  for (size_t i = 0; i < half; i += 4096) part[i] = 1;  // @first_touch
}

static void* work_on_second_half(void* part) {
  bind_to(1);
  if (fixed) set_grid(part);
  relax_grid(400);
  note_cpu_waits();
  return NULL;
}

static void share_grid(void) {
  bind_to(0);
  relax_grid(60);
  char* const grid = malloc(2 * (size_t)half);
  set_grid(grid);
  if (!fixed) set_grid(grid + half);
  pthread_t other;
  pthread_create(&other, NULL, work_on_second_half, grid + half);
  relax_grid(320);
  pthread_join(other, NULL);
}

int main(void) {
  if (is_pair("kept_states")) run_steps();
  if (is_pair("serial_first_touch")) share_grid();
  return 0;
}
