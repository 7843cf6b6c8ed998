// Sleeps, starts MPI, and then rank 1 works three times as long as rank 0. It sleeps again after MPI's end.
// With -DSESSIONS it never calls MPI_Init. As a library it is run through its function `run`.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

#include "busy.h"

__attribute__((noinline)) void solve(double ms) {
  use_cpu(ms);
}

int run(void) {
  MPI_Comm world = MPI_COMM_WORLD;
  usleep(500000);
#ifdef SESSIONS
  MPI_Session session;
  MPI_Group group;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
  MPI_Comm_create_from_group(group, "all", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &world);
  MPI_Group_free(&group);
#else
  MPI_Init(NULL, NULL);
#endif
  const double start = MPI_Wtime();
  int rank, token = 0;
  MPI_Comm_rank(world, &rank);
  for (int step = 0; step < 3; ++step) {
    solve(rank == 1 ? 45 : 15);
    MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 0, 1 - rank, 0, world, MPI_STATUS_IGNORE);
  }
  printf("%f\n", MPI_Wtime() - start);
#ifdef SESSIONS
  MPI_Comm_free(&world);
  MPI_Session_finalize(&session);
#else
  MPI_Finalize();
#endif
  usleep(300000);
  return 0;
}

int main(void) {
  return run();
}
