// Faults of two threads, with and without OpenMP.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <pthread.h>

__attribute__((noinline)) void relax_grid(double ms) {
  use_cpu(ms);
}

__attribute__((noinline)) void fill_grid(double ms) {
  use_cpu(ms);
  __asm__ volatile("");  // Keeps the compiler from merging it with relax_grid.
}

static void relax_in_team(double ms) {
#pragma omp parallel num_threads(2)
  relax_grid(ms);
}

static void serial_setup(void) {
  if (fixed) {
#pragma omp parallel num_threads(2)
    fill_grid(150);
  } else {
    fill_grid(300);
  }
  relax_in_team(40);
}

static void uneven_loop(void) {
  if (fixed) {
#pragma omp parallel for num_threads(2) schedule(dynamic)
    for (int row = 0; row < 40; ++row) relax_grid(row < 20 ? 2 : 16);
  } else {
#pragma omp parallel for num_threads(2) schedule(static)  // @uneven
    for (int row = 0; row < 40; ++row) relax_grid(row < 20 ? 2 : 16);
  }
}

static void* relax_in_thread(void* ms) {
  relax_grid(*(double*)ms);
  note_cpu_waits();
  return NULL;
}

static void relax_in_threads(double first_ms, double second_ms) {
  pthread_t first, second;
  pthread_create(&first, NULL, relax_in_thread, &first_ms);
  pthread_create(&second, NULL, relax_in_thread, &second_ms);
  pthread_join(first, NULL);
  pthread_join(second, NULL);
}

int main(void) {
  if (is_pair("serial_setup")) serial_setup();
  if (is_pair("uneven_loop")) uneven_loop();
  if (is_pair("one_core") && !fixed) bind_to(0);
  if (is_pair("one_core")) relax_in_team(200);
  if (is_pair("serial_main") && !fixed) fill_grid(300), relax_in_threads(60, 60);
  if (is_pair("serial_main") && fixed) relax_in_threads(210, 210);
  if (is_pair("uneven_pthreads")) relax_in_threads(fixed ? 180 : 40, fixed ? 180 : 320);
  return 0;
}
