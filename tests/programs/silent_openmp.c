// Stands for an OpenMP runtime that reports its regions to no tool, as NVHPC's does without -mp=ompt.
#include "hazard.h"

#if defined(RUNTIME)
FRAME static void* run_member(void* body) {
  ((void (*)(void))body)();
  return NULL;
}

FRAME void __kmpc_fork_call(void (*body)(void)) {
  const pthread_t worker = start_thread(run_member, body, 0);
  run_member(body);
  pthread_join(worker, NULL);
}
#else
void __kmpc_fork_call(void (*body)(void));

FRAME static void __nv_main_F1L9_1(void) {
  work(50);
}

int main(void) {
  __kmpc_fork_call(__nv_main_F1L9_1);
}
#endif
