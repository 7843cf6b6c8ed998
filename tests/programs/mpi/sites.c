// One wrapper around MPI with several callers, whose frames are all of one size. Usage: sites CALLS [kill]
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

static volatile int after_call;  // Keeps a call from becoming a jump.

__attribute__((noipa)) void sum_all(double* values, int count) {
  MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_DOUBLE, MPI_SUM, MPI_COMM_SELF);  // @wrapper
  ++after_call;
}

__attribute__((noipa)) void norm(double* values) {
  sum_all(values, 1);  // @norm
  ++after_call;
}

__attribute__((noipa)) void dot(double* values) {
  sum_all(values, 4);  // @dot
  ++after_call;
}

int main(int argc, char** argv) {
  double values[4] = {0};
  MPI_Init(&argc, &argv);
  for (int step = 0; step < atoi(argv[1]); ++step) {
    norm(values);  // @first
    dot(values);
    norm(values);  // @second
  }
  MPI_Pcontrol(0);
  dot(values);
  MPI_Pcontrol(1);
  if (argc > 2) raise(SIGKILL);
  MPI_Finalize();
  return 0;
}
