// Uses each wrapped allocation function, and loses one large block in `forgets`. It loads the library that
// its argument names. With -DLIBRARY this is that library: it has large thread-local data, which the loader
// allocates, and its constructor prints the loader's error.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { large = 1 << 16 };

#ifdef LIBRARY
__thread char scratch[large];

char* scratch_of_thread(void) {
  return scratch;
}

__attribute__((constructor)) static void reports_missing_library(void) {
  if (dlopen("libabsent.so", RTLD_NOW) == NULL) puts(dlerror());
}
#else
#include "busy.h"

static void* volatile block;

__attribute__((noipa)) void forgets(void) {
  block = malloc(large);
  block = NULL;
}

int main(int argc, char** argv) {
  for (size_t size = 64; size <= large; size *= 32) {
    void* aligned = NULL;
    if (posix_memalign(&aligned, 64, size) != 0) return 1;
    free(block = aligned);
    free(block = malloc(size));
    free(block = calloc(1, size));
    free(block = aligned_alloc(64, size));
  }
  forgets();
  use_cpu(50);
  char* (*const scratch_of_thread)(void) = dlsym(dlopen(argv[argc - 1], RTLD_NOW), "scratch_of_thread");
  return *scratch_of_thread();
}
#endif
