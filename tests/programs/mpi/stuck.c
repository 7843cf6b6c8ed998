// Three ranks that wait for ever, or seem to. Usage: stuck CASE
#include <mpi.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

static volatile long sink;
static int rank, value, other;

#define FRAME __attribute__((noinline, optimize("no-optimize-sibling-calls"))) static void

FRAME lock_twice(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&mutex);
  pthread_mutex_lock(&mutex);
}

FRAME mismatch(void) {
  if (rank == 0) MPI_Allreduce(&value, &other, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(&value, 1, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  if (rank == 2) lock_twice();
}

// Ranks 1 and 2 have a communicator of their own, in which their order is reversed. Rank 0 goes on to the
// end.
FRAME wrong_tags(void) {
  MPI_Comm pair;
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, -rank, &pair);
  if (rank == 0) return;
  MPI_Request requests[3] = {MPI_REQUEST_NULL};
  MPI_Irecv(&value, 1, MPI_INT, rank - 1, 10 + rank, pair, &requests[1]);
  MPI_Irecv(&other, 1, MPI_INT, MPI_PROC_NULL, 0, pair, &requests[2]);
  if (rank == 1) MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  for (int is_done = 0; !is_done;) MPI_Test(&requests[1], &is_done, MPI_STATUS_IGNORE);
}

FRAME long_step(void) {
  while (rank == 0) ++sink;
  MPI_Barrier(MPI_COMM_WORLD);
}

FRAME short_steps(void) {
  for (;; usleep(1000)) MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (strcmp(argv[1], "mismatch") == 0) mismatch();
  if (strcmp(argv[1], "wrong_tags") == 0) wrong_tags();
  if (strcmp(argv[1], "long_step") == 0) long_step();
  if (strcmp(argv[1], "short_steps") == 0) short_steps();
  MPI_Finalize();
  return 0;
}
