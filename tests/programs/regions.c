// regions MODE: two threads work for 200 and 50 ms, in a region of one of several kinds.
#include "../../benchmarks/corpus/corpus.h"

__attribute__((noinline)) void work(double ms) {
  use_cpu(ms);
}

static void plain(void) {
#pragma omp parallel for num_threads(2)  // @plain
  for (int i = 0; i < 2; ++i) work(i == 0 ? 200 : 50);
}

static void one_team(void) {
#pragma omp target teams distribute parallel for num_teams(1) num_threads(2)
  for (int i = 0; i < 2; ++i) work(i == 0 ? 200 : 50);
}

static void two_teams(void) {
#pragma omp teams distribute num_teams(2)
  for (int i = 0; i < 2; ++i) work(i == 0 ? 200 : 50);
}

// libomp starts a team of its own for this.
static void after_nowait(void) {
#pragma omp target nowait
  work(0);
#pragma omp taskwait
  plain();
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  if (strcmp(argv[1], "plain") == 0) plain();
  if (strcmp(argv[1], "one_team") == 0) one_team();
  if (strcmp(argv[1], "two_teams") == 0) two_teams();
  if (strcmp(argv[1], "after_nowait") == 0) after_nowait();
  return 0;
}
