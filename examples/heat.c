// Heat in a plate whose first third is a layer of fuel: a small MPI+OpenMP solver with an imbalance to find.
//
//   mpirun -n 2 heat [--balanced] [STEPS]
//
// Heat diffuses everywhere, but only fuel reacts, and a reacting row costs many times more than a plain one.
// The ranks get equal numbers of rows, so the first does most of the work while the others wait for it in
// MPI.
// --balanced is the fix: row_cost() then counts the reaction. The answer is the same either way.
#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { rows = 600, columns = 512, fuel_rows = rows / 3, substeps = 4 };

typedef double Row[columns];

// One rank's rows, first to first + count - 1. They are at indexes 1 to count, between copies of the
// neighbours'.
typedef struct {
  int first, count;
  int above, below;
  Row *heat, *next, *fuel;
} Slab;

static int row_cost(int row, bool balanced) {
  return balanced && row < fuel_rows ? 20 : 1;
}

// Where a rank's rows start, if each rank is to have the same cost.
static int first_row(int rank, int ranks, bool balanced) {
  long total = 0;
  for (int row = 0; row < rows; ++row) total += row_cost(row, balanced);
  int row = 0;
  for (long cost = 0; cost * ranks < total * rank; ++row) cost += row_cost(row, balanced);
  return row;
}

static Slab make_slab(int rank, int ranks, bool balanced) {
  Slab slab = {.first = first_row(rank, ranks, balanced),
               .above = rank > 0 ? rank - 1 : MPI_PROC_NULL,
               .below = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL};
  slab.count = first_row(rank + 1, ranks, balanced) - slab.first;
  slab.heat = calloc(slab.count + 2, sizeof(Row));
  slab.next = calloc(slab.count + 2, sizeof(Row));
  slab.fuel = calloc(slab.count + 2, sizeof(Row));
  if (!slab.heat || !slab.next || !slab.fuel) MPI_Abort(MPI_COMM_WORLD, 1);
  for (int i = 1; i <= slab.count && slab.first + i <= fuel_rows; ++i) {
    for (int j = 1; j < columns - 1; ++j) {
      slab.fuel[i][j] = 1;
      slab.heat[i][j] = abs(j - columns / 2) < 20 ? 1 : 0;  // The flame starts in the middle.
    }
  }
  return slab;
}

// noinline keeps the solver's three steps apart in a profile, as they would be in files of their own.
__attribute__((noinline)) static void exchange_edges(const Slab* slab) {
  MPI_Sendrecv(slab->heat[1], columns, MPI_DOUBLE, slab->above, 0, slab->heat[slab->count + 1], columns,
               MPI_DOUBLE, slab->below, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Sendrecv(slab->heat[slab->count], columns, MPI_DOUBLE, slab->below, 1, slab->heat[0], columns,
               MPI_DOUBLE, slab->above, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

__attribute__((noinline)) static void diffuse(Slab* slab) {
  Row* heat = slab->heat;
  Row* next = slab->next;
#pragma omp parallel for
  for (int i = 1; i <= slab->count; ++i) {
#pragma omp simd
    for (int j = 1; j < columns - 1; ++j) {
      next[i][j] = 0.2 * (heat[i][j] + heat[i - 1][j] + heat[i + 1][j] + heat[i][j - 1] + heat[i][j + 1]);
    }
  }
  slab->heat = next;
  slab->next = heat;
}

// The reaction is stiff, so it takes several short steps for each one of diffusion.
__attribute__((noinline)) static void react(const Slab* slab) {
  const int last = slab->count < fuel_rows - slab->first ? slab->count : fuel_rows - slab->first;
#pragma omp parallel for
  for (int i = 1; i <= last; ++i) {
    for (int step = 0; step < substeps; ++step) {
      for (int j = 1; j < columns - 1; ++j) {
        const double heat = slab->heat[i][j];
        const double burnt = 0.1 * slab->fuel[i][j] * heat * heat * heat / (0.1 + sqrt(heat + 1e-9));
        slab->fuel[i][j] -= burnt;
        slab->heat[i][j] += burnt;
      }
    }
  }
}

static double total_heat(const Slab* slab) {
  double mine = 0, all = 0;
  for (int i = 1; i <= slab->count; ++i) {
    for (int j = 0; j < columns; ++j) mine += slab->heat[i][j];
  }
  MPI_Allreduce(&mine, &all, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
  return all;
}

int main(int argc, char** argv) {
  int provided, rank, ranks;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const bool balanced = argc > 1 && strcmp(argv[1], "--balanced") == 0;
  const int steps = argc > 1 + balanced ? atoi(argv[1 + balanced]) : 1500;
  if (steps <= 0 || ranks > fuel_rows) {
    if (rank == 0) fprintf(stderr, "Usage: heat [--balanced] [STEPS], on at most %d ranks\n", fuel_rows);
    MPI_Finalize();
    return 2;
  }

  Slab slab = make_slab(rank, ranks, balanced);
  const double start = MPI_Wtime();
  for (int step = 0; step < steps; ++step) {
    exchange_edges(&slab);
    diffuse(&slab);
    react(&slab);
  }
  const double heat = total_heat(&slab);
  if (rank == 0) printf("total heat %.3f after %d steps, in %.2f s\n", heat, steps, MPI_Wtime() - start);

  free(slab.heat);
  free(slab.next);
  free(slab.fuel);
  MPI_Finalize();
  return 0;
}
