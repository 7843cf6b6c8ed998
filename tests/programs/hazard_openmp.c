// As a library, it does all this in its constructor.
#include "hazard.h"

#include <omp.h>

__attribute__((noinline)) static void task_work(void) {
  use_cpu(10);
}

static void* plain_thread(void* unused) {
  work(40);
  return unused;
}

// work: 40 + 30 + 45 + 80 ms. task_work: 80 ms.
__attribute__((noinline)) static void teams(void) {
  pthread_join(start_thread(plain_thread, NULL, 0), NULL);
  for (int size = 2; size <= 3; ++size) {
#pragma omp parallel num_threads(size)
    work(15);
  }
  omp_set_max_active_levels(2);
#pragma omp parallel num_threads(2)
#pragma omp parallel num_threads(2)
  work(20);
#pragma omp parallel num_threads(2)
#pragma omp single
  for (int i = 0; i < 8; ++i) {
#pragma omp task
    task_work();
  }
  EXPECT(omp_get_level() == 0);
}

#ifdef IN_CONSTRUCTOR
__attribute__((constructor)) static void start_early(void) {
  teams();
}
#elif defined(IN_CONSTRUCTORS_THREAD)
static void* open_teams(void* unused) {
  teams();
  return unused;
}

__attribute__((constructor)) static void start_early(void) {
  pthread_join(start_thread(open_teams, NULL, 0), NULL);
}
#else
int main(int argc, char** argv) {
  SCENARIO(teams);
  return 2;
}
#endif
