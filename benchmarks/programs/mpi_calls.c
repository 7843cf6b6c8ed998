// The time of MPI calls that need no other rank, made from 10 frames deep. Usage: mpi_calls BATCH
#include <mpi.h>

#include "timing.h"

static double out[4], in[4];
static MPI_Request pending;
static int batch;

static void exchange(void) {
  MPI_Sendrecv(out, 4, MPI_DOUBLE, 0, 0, in, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void exchange_in_three_calls(void) {
  MPI_Request request;
  MPI_Irecv(in, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Send(out, 4, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void reduce(void) {
  MPI_Allreduce(out, in, 4, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static void poll_once(void) {
  int done;
  MPI_Test(&pending, &done, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) static int time_at_depth(int frames) {
  volatile int kept = frames;
  if (frames > 0) return time_at_depth(frames - 1) + kept;
  time_steps("MPI_Sendrecv", exchange, batch);
  time_steps("MPI_Irecv+MPI_Send+MPI_Wait", exchange_in_three_calls, batch);
  time_steps("MPI_Allreduce", reduce, batch);
  MPI_Irecv(in, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD, &pending);
  time_steps("MPI_Test", poll_once, batch);
  MPI_Send(out, 1, MPI_DOUBLE, 0, 1, MPI_COMM_WORLD);
  return MPI_Wait(&pending, MPI_STATUS_IGNORE);
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  batch = atoi(argv[1]);
  time_at_depth(5);
  return MPI_Finalize();
}
