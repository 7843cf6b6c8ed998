// threads create         the time to create and join an empty thread
// threads churn COUNT    that many threads of 0.2 ms, one after another
// threads memory COUNT   the resident kilobytes while that many threads are alive, each after some samples
#include <pthread.h>
#include <string.h>

#include "wander.h"

static pthread_barrier_t gate;

static void* work(void* microseconds) {
  if (microseconds != NULL) wander(30, CLOCK_THREAD_CPUTIME_ID, (uintptr_t)microseconds * 1000);
  return NULL;
}

static void run_thread(uintptr_t microseconds) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, work, (void*)microseconds) != 0) abort();
  pthread_join(thread, NULL);
}

static void run_empty_thread(void) {
  run_thread(0);
}

static void* work_and_stay(void* microseconds) {
  work(microseconds);
  pthread_barrier_wait(&gate);
  pthread_barrier_wait(&gate);
  return NULL;
}

static void print_memory(int count) {
  pthread_barrier_init(&gate, NULL, count);
  work((void*)300000);
  pthread_t thread;
  for (int i = 1; i < count; ++i) pthread_create(&thread, NULL, work_and_stay, (void*)30000);
  pthread_barrier_wait(&gate);
  FILE* const file = fopen("/proc/self/smaps_rollup", "r");
  char line[256];
  for (long size = 0; file != NULL && fgets(line, sizeof line, file) != NULL;) {
    if (sscanf(line, "Rss: %ld", &size) == 1) printf("resident %ld\n", size);
  }
}

int main(int argc, char** argv) {
  if (argc == 2 && strcmp(argv[1], "create") == 0) {
    outlast_start_up();
    time_steps("thread", run_empty_thread, 10);
  } else if (argc == 3 && strcmp(argv[1], "churn") == 0) {
    for (int i = atoi(argv[2]); i > 0; --i) run_thread(200);
  } else if (argc == 3 && strcmp(argv[1], "memory") == 0) {
    print_memory(atoi(argv[2]));
  } else {
    return 2;
  }
  return 0;
}
