// A library whose constructor may run before the profiler's.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// Not libc's function of that name.
double truncate64(double value) {
  return (long)value;
}

__attribute__((constructor)) static void use_files(void) {
  struct stat status;
  FILE* const stream = fopen("early", "w");
  if (stream == NULL || stat("early", &status) != 0 || syscall(SYS_close, -1) != -1) abort();
  double (*volatile own)(double) = truncate64;
  if (own(2.5) != 2) abort();
  fputs("flushed by exit", stream);
}
