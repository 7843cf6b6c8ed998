// Makes a program act as if its MPI took the rank from a site's own variable, SITE_RANK.
#include <stdlib.h>

// An executable's constructors run after those of preloaded libraries.
__attribute__((constructor)) static void restore_rank(void) {
  const char* const rank = getenv("SITE_RANK");
  if (rank != NULL) setenv("PMI_RANK", rank, 1);
}
