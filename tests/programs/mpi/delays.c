// Every rank runs shared_work in each step, and one also runs planted_delay. Usage: delays PATTERN
// They sleep rather than compute, so that the ranks need no CPUs of their own.
#include <mpi.h>
#include <string.h>
#include <unistd.h>

enum { steps = 8, shared_ms = 45, delay_ms = 30 };
static int rank, size, token;
static volatile int after_call;  // Keeps a call from becoming a jump.

__attribute__((noipa)) void shared_work(void) {
  usleep(1000 * shared_ms);
  ++after_call;
}

__attribute__((noipa)) void planted_delay(int times) {
  usleep(1000 * delay_ms * times);  // @delay
  ++after_call;
}

static void send_to(int to) {
  MPI_Send(&token, 1, MPI_INT, to, 0, MPI_COMM_WORLD);
}

static void receive_from(int from) {
  MPI_Recv(&token, 1, MPI_INT, from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void halo_by_polling(void) {
  MPI_Request requests[2];
  int in, done = 0;
  MPI_Irecv(&in, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(&token, 1, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
  while (!done) MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
}

static void run_step(const char* pattern, int step) {
  const int has_turn = step % size == rank;
  shared_work();
  if (strcmp(pattern, "chain") == 0) {
    if (rank == 0) planted_delay(1);
    if (rank > 0) receive_from(rank - 1);
    if (rank < size - 1) send_to(rank + 1);
  } else if (strcmp(pattern, "send_by_turns") == 0) {
    if (has_turn) planted_delay(1);
    has_turn ? send_to(1 - rank) : receive_from(1 - rank);
  } else if (strcmp(pattern, "poll_by_turns") == 0) {
    if (has_turn) planted_delay(1);
    halo_by_polling();
  } else {
    if (strcmp(pattern, "last_rank") == 0 && rank == size - 1) planted_delay(1);
    if (strcmp(pattern, "by_turns") == 0 && has_turn) planted_delay(1);
    if (strcmp(pattern, "once") == 0 && step == 5 && rank == 1) planted_delay(steps);
    MPI_Allreduce(MPI_IN_PLACE, &token, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  }
}

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int step = 0; step < steps; ++step) run_step(argv[1], step);
  MPI_Finalize();
  return 0;
}
