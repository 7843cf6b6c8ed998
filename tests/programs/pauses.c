// Two threads work before, during and after a pause. Prints whether a profiler heard the requests.
#include "hazard.h"

#ifdef WITH_MPI
#include <mpi.h>
#define ovcollect_pause() (MPI_Pcontrol(0) == MPI_SUCCESS)
#define ovcollect_resume() (MPI_Pcontrol(1) == MPI_SUCCESS && MPI_Pcontrol(2) == MPI_SUCCESS)
#else
#include "ovcollect.h"
#endif

static pthread_barrier_t gate;
static int heard;

FRAME static void unwanted(void) {
  use_cpu(100);
  usleep(100000);
}

static void* take_part(void* is_leader) {
  work(80);
  pthread_barrier_wait(&gate);
  if (is_leader) heard += ovcollect_pause() + ovcollect_pause();
  pthread_barrier_wait(&gate);
  unwanted();
  const pid_t child = is_leader && getenv("FORK") ? fork() : -1;
  if (child == 0) unwanted(), _exit(0);
  if (child > 0) expect_success(child);
  pthread_barrier_wait(&gate);
  if (is_leader) heard += ovcollect_resume();
  pthread_barrier_wait(&gate);
  work(80);
  return NULL;
}

int main(void) {
#ifdef WITH_MPI
  MPI_Init(NULL, NULL);
#endif
  pthread_barrier_init(&gate, NULL, 2);
  const pthread_t other = start_thread(take_part, NULL, 0);
  take_part(&gate);
  pthread_join(other, NULL);
  printf("%d\n", heard);
#ifdef WITH_MPI
  MPI_Finalize();
#endif
  return 0;
}
