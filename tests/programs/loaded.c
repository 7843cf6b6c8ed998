// A library for loading.c. KERNEL names the function that does its work.
#include "hazard.h"

#if defined(STATIC_TLS)
static __thread char scratch[STATIC_TLS] __attribute__((tls_model("initial-exec"), used));
char* scratch_address(void) {
  return scratch;
}
#endif

FRAME static void KERNEL(void) {
#if defined(_OPENMP)
#pragma omp parallel num_threads(2)
#endif
  use_cpu(60);
}

FRAME void entry(void) {
  KERNEL();
}
