// 100 steps that each end in a loop over four neighbours. The rank shares one CPU with a busy thread, and
// gives it away within some of those loops and before others.
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>

#include "../busy.h"

static volatile int neighbours = 4, is_done;

static void* take_cpu(void* unused) {
  while (!is_done) continue;
  return unused;
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t rival;
  pthread_create(&rival, NULL, take_cpu, NULL);
  for (int step = 0; step < 100; ++step) {
    use_cpu(2);
    for (int neighbour = 0; neighbour < neighbours; ++neighbour) {
      if (step % 8 == neighbour) sched_yield();
      MPI_Sendrecv(&step, 1, MPI_INT, 0, 0, &(int){0}, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    }
  }
  is_done = 1;
  pthread_join(rival, NULL);
  return MPI_Finalize();
}
