// endings HOW: two threads use 100 ms of CPU time each, and then the program ends that way.
#include "hazard.h"

#include <signal.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static pthread_barrier_t gate;

static void* outlive_main(void* unused) {
  work(100);
  return unused;
}

static void* work_then_sleep(void* unused) {
  work(100);
  pthread_barrier_wait(&gate);
  for (;;) pause();
  return unused;
}

static void leave_at_once(int signal) {
  _exit(signal);
}

FRAME static int overflow(int depth) {
  volatile char frame[4096];
  frame[0] = depth;
  return depth < 0 ? 0 : overflow(depth + 1) + frame[0];
}

// Fills the memory that it shares with the collector: all of it, or a word here and there.
static void scribble(unsigned seed) {
  char line[512];
  FILE* const maps = fopen("/proc/self/maps", "r");
  while (fgets(line, sizeof line, maps) != NULL) {
    unsigned *low, *high;
    if (strstr(line, "memfd:ovcollect") == NULL || sscanf(line, "%p-%p", &low, &high) != 2) continue;
    if (high - low > 1 << 17) high = low + (1 << 17);
    unsigned state = seed;
    for (unsigned* word = low; word < high; ++word) {
      const unsigned noise = rand_r(&state) ^ rand_r(&state) << 16;
      const unsigned choices[] = {0, ~0U, noise, noise % 5,
                                  noise % 16 == 0 ? noise >> noise / 16 % 32 : *word};
      *word = choices[seed < 4 ? seed : 4];
    }
  }
  fclose(maps);
}

static void say_ready(void) {
  printf("%d\n", getpid());
  fflush(stdout);
}

int main(int argc, char** argv) {
#ifdef WITH_MPI
  MPI_Init(&argc, &argv);
#endif
#define IS(how) (strcmp(argv[1], how) == 0)
  EXPECT(argc > 1);
  work(100);
  if (IS("pthread_exit")) start_thread(outlive_main, NULL, 0), pthread_exit(NULL);
  pthread_barrier_init(&gate, NULL, 2);
  start_thread(work_then_sleep, NULL, 0);
  pthread_barrier_wait(&gate);

  if (IS("_exit")) _exit(7);
  if (IS("quick_exit")) quick_exit(7);
  if (IS("abort")) abort();
  if (IS("segfault")) *(volatile int*)8 = 0;
  if (IS("overflow")) overflow(0);
  if (IS("trap")) raise(SIGTRAP);
  if (IS("handler")) signal(SIGUSR1, leave_at_once), raise(SIGUSR1);
  if (IS("kill")) raise(SIGKILL);
  if (IS("scribble")) {
    scribble(atoi(argv[2]));
    pthread_join(start_thread(outlive_main, NULL, 0), NULL);
  }
  if (IS("wait")) {
    say_ready();
    EXPECT(getchar() == EOF);
    use_cpu(30);
  }
  if (IS("spin")) {
    for (say_ready();; printf("%f\n", thread_cpu_ms() / 1000), fflush(stdout)) use_cpu(50);
  }
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Abort(MPI_COMM_WORLD, 7);
#endif
  return 7;
}
