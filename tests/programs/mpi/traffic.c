// Makes every kind of MPI call on three ranks. tests/e2e/test_mpi_counts.py has the counts to expect.
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

enum { ranks = 3 };
static int rank, next, previous;
static double out[4096], in[4096];
// For an argument that the standard says is not significant. Libraries with the standard ABI read it all the
// same.
#ifdef MPI_ABI
#define JUNK_TYPE MPI_DATATYPE_NULL
#else
#define JUNK_TYPE ((MPI_Datatype)0xdead)
#endif

static void point_to_point(void) {
  MPI_Request requests[2];
  MPI_Irecv(in, 100, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[0]);
  MPI_Isend(out, 10, MPI_DOUBLE, next, 1, MPI_COMM_WORLD, &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);

  if (rank == 0) MPI_Ssend(out, 3, MPI_INT, 2, 2, MPI_COMM_WORLD);
  if (rank == 2) MPI_Recv(in, 4096, MPI_INT, MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Send(out, 1000, MPI_DOUBLE, MPI_PROC_NULL, 0, MPI_COMM_WORLD);

  MPI_Recv_init(in, 5, MPI_DOUBLE, next, 3, MPI_COMM_WORLD, &requests[0]);
  MPI_Send_init(out, 5, MPI_DOUBLE, previous, 3, MPI_COMM_WORLD, &requests[1]);
  for (int step = 0; step < 4; ++step) {
    MPI_Startall(2, requests);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  }
  for (int i = 0; i < 2; ++i) MPI_Request_free(&requests[i]);
}

// Each new type and communicator is likely to get the handle of the one before.
static void freed_handles(void) {
  for (int length = 1; length <= 2; ++length) {
    MPI_Datatype strided;
    MPI_Comm reordered;
    MPI_Type_vector(8, length, 4, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    // Rank 0 of the communicator is world rank 2 at first, and then world rank 1.
    MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + length) % ranks, &reordered);
    const int to = rank == 0 ? 0 : MPI_PROC_NULL, from = rank == ranks - length ? length : MPI_PROC_NULL;
    MPI_Sendrecv(out, 1, strided, to, 0, in, 1, strided, from, 0, reordered, MPI_STATUS_IGNORE);
    MPI_Type_free(&strided);
    MPI_Comm_free(&reordered);
  }
}

static void collectives(void) {
  const int counts[ranks] = {1, 2, 3}, offsets[ranks] = {0, 8, 16};
  const int own[ranks] = {rank + 1, rank + 1, rank + 1};
  const MPI_Datatype types[ranks] = {MPI_CHAR, MPI_SHORT, MPI_INT};
  const MPI_Datatype own_types[ranks] = {types[rank], types[rank], types[rank]};
  const int ones[ranks] = {1, 1, 1};
  const MPI_Comm all = MPI_COMM_WORLD;
  MPI_Request request;
  MPI_Bcast(out, 7, MPI_INT, 1, all);
  MPI_Allreduce(MPI_IN_PLACE, in, 2, MPI_DOUBLE, MPI_SUM, all);
  MPI_Gather(rank == 0 ? MPI_IN_PLACE : out, 4, rank == 0 ? JUNK_TYPE : MPI_INT, in, 4,
             rank == 0 ? MPI_INT : JUNK_TYPE, 0, all);
  MPI_Scatterv(out, rank == 0 ? counts : NULL, offsets, rank == 0 ? MPI_INT : JUNK_TYPE, in, rank + 1,
               MPI_INT, 0, all);
  MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, offsets, MPI_DOUBLE, all);
  MPI_Alltoall(out, 2, MPI_INT, in, 2, MPI_INT, all);
  MPI_Alltoallv(out, counts, offsets, MPI_INT, in, own, offsets, MPI_INT, all);
  MPI_Alltoallw(out, ones, offsets, types, in, ones, offsets, own_types, all);
  MPI_Reduce_scatter(out, in, counts, MPI_DOUBLE, MPI_SUM, all);
  MPI_Iallreduce(out, in, 6, MPI_DOUBLE, MPI_MAX, all, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);

  MPI_Comm line;
  MPI_Cart_create(all, 1, (int[]){ranks}, (int[]){0}, 0, &line);
  MPI_Neighbor_alltoall(out, 3, MPI_INT, in, 3, MPI_INT, line);
}

// Between world rank 0 and the two others.
static void across_groups(void) {
  MPI_Comm own, both;
  MPI_Comm_split(MPI_COMM_WORLD, rank > 0, 0, &own);
  MPI_Intercomm_create(own, 0, MPI_COMM_WORLD, rank == 0, 9, &both);
  MPI_Reduce(out, in, 5, MPI_DOUBLE, MPI_SUM, rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, both);
  MPI_Request request;
  if (rank == 0) MPI_Issend(out, 9, MPI_CHAR, 1, 0, both, &request);
  if (rank == 0) MPI_Wait(&request, MPI_STATUS_IGNORE);
  if (rank == 2) MPI_Recv(in, 9, MPI_CHAR, 0, 0, both, MPI_STATUS_IGNORE);
}

static void one_sided(void) {
  MPI_Win window;
  double* base;
  MPI_Win_allocate(1024, 8, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
  MPI_Win_fence(0, window);
  MPI_Put(out, 4, MPI_DOUBLE, next, 0, 4, MPI_DOUBLE, window);
  MPI_Get(in, 6, MPI_DOUBLE, next, 8, 6, MPI_DOUBLE, window);
  MPI_Get_accumulate(out, 2, MPI_DOUBLE, in + 8, 2, MPI_DOUBLE, next, 16, 2, MPI_DOUBLE, MPI_SUM, window);
  MPI_Win_fence(0, window);
  MPI_Win_free(&window);
}

// The library makes collective calls of its own here, which are not the program's.
static void files(void) {
  MPI_File file;
  MPI_File_open(MPI_COMM_WORLD, "traffic.bin", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                MPI_INFO_NULL, &file);
  MPI_File_write_at_all(file, 800 * rank, out, 100, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);  // Another rank may still be writing this rank's part.
  MPI_File_read_at(file, 800 * rank, in, 50, MPI_DOUBLE, MPI_STATUS_IGNORE);
  MPI_File_close(&file);
}

static void* send_to_self(void* tag) {
  for (int i = 0, value = 0; i < 500; ++i)
    MPI_Sendrecv_replace(&value, 1, MPI_INT, 0, *(int*)tag, 0, *(int*)tag, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return NULL;
}

static void threads(void) {
  pthread_t ids[3];
  int tags[3] = {0, 1, 2};
  for (int i = 0; i < 3; ++i) pthread_create(&ids[i], NULL, send_to_self, &tags[i]);
  for (int i = 0; i < 3; ++i) pthread_join(ids[i], NULL);
}

// A call that fails returns the library's own error, and moves nothing.
static void errors(void) {
  int class;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  MPI_Error_class(MPI_Bsend(out, 1, MPI_DOUBLE, 77, 0, MPI_COMM_WORLD), &class);
  if (class != MPI_ERR_RANK) exit(3);
}

static jmp_buf after_error;

static void jump_out(MPI_Comm* group, int* error, ...) {
  longjmp(after_error, 1);
}

__attribute__((noinline)) static int probe_from_deeper_frame(void) {
  int found = 0;
  MPI_Iprobe(0, 99, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  return found;
}

// The calls after one that never returned are not inside it. MPICH would keep its lock.
static void error_handler_that_jumps(void) {
#ifdef OPEN_MPI
  MPI_Errhandler handler;
  MPI_Comm_create_errhandler(jump_out, &handler);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  if (setjmp(after_error) == 0) MPI_Rsend(out, 1, MPI_DOUBLE, 77, 0, MPI_COMM_WORLD);
#endif
  probe_from_deeper_frame();
}

static void version_4(void) {
#if MPI_VERSION >= 4
  MPI_Request request;
  MPI_Scan_c(out, in, 11, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  MPI_Exscan_init(out, in, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
  for (int step = 0; step < 2; ++step) {
    MPI_Start(&request);
    MPI_Waitany(1, &request, &(int){0}, MPI_STATUS_IGNORE);
  }
  MPI_Request_free(&request);
  if (rank == 0) puts("version 4");
#endif
}

int main(int argc, char** argv) {
  int provided;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;
  point_to_point();
  freed_handles();
  collectives();
  across_groups();
  one_sided();
  files();
  threads();
  errors();
  version_4();
  error_handler_that_jumps();
  MPI_Finalize();
  return 0;
}
