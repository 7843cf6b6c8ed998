// Faults of two threads, with and without OpenMP. Some bind their threads, as a batch job would: left to
// itself, the kernel can take a tenth of a second to move a new thread to the idle CPU.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <omp.h>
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

struct Share {
  int cpu;
  double ms;
};

static void* relax_in_thread(void* argument) {
  const struct Share* share = argument;
  bind_to(share->cpu);
  relax_grid(share->ms);
  note_cpu_waits();
  return NULL;
}

static void relax_in_threads(double first_ms, double second_ms) {
  struct Share shares[2] = {{0, first_ms}, {1, second_ms}};
  pthread_t threads[2];
  for (int i = 0; i < 2; ++i) pthread_create(&threads[i], NULL, relax_in_thread, &shares[i]);
  for (int i = 0; i < 2; ++i) pthread_join(threads[i], NULL);
}

static void one_core(void) {
#pragma omp parallel num_threads(2)
  {
    bind_to(fixed ? omp_get_thread_num() : 0);
    relax_grid(200);
  }
}

int main(void) {
  if (is_pair("serial_setup")) serial_setup();
  if (is_pair("uneven_loop")) uneven_loop();
  if (is_pair("one_core")) one_core();
  if (is_pair("serial_main") && !fixed) fill_grid(300), relax_in_threads(60, 60);
  if (is_pair("serial_main") && fixed) relax_in_threads(210, 210);
  if (is_pair("uneven_pthreads")) relax_in_threads(fixed ? 180 : 40, fixed ? 180 : 320);
  return 0;
}
