// wander MS DEPTH [THREADS]: each thread works that many frames deep, for that much wall time.
#include "wander.h"

#include <pthread.h>

static void* work(void* arguments) {
  char** const argv = arguments;
  wander(atoi(argv[2]), CLOCK_MONOTONIC, atol(argv[1]) * 1000000);
  return NULL;
}

int main(int argc, char** argv) {
  if (argc < 3) return 2;
  pthread_t others[255];
  const int count = argc > 3 ? (atoi(argv[3]) - 1) % 256 : 0;
  for (int i = 0; i < count; ++i) pthread_create(&others[i], NULL, work, argv);
  work(argv);
  for (int i = 0; i < count; ++i) pthread_join(others[i], NULL);
  return 0;
}
