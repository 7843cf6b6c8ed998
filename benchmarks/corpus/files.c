// Faults in how a program uses files.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <fcntl.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void relax_grid(double ms) {
  use_cpu(ms);
}

__attribute__((noinline)) void save_values(int file, const double* values, int count) {
  const ssize_t size = (fixed ? count : 1) * sizeof *values;
  for (int i = 0; i < count; i += size / sizeof *values) {
    if (write(file, values + i, size) != size) exit(1);  // @values
  }
}

static void write_trace(void) {
  static double values[10000];
  const int file = open("trace.dat", O_WRONLY | O_CREAT | O_TRUNC, 0644);
  for (int step = 0; step < 30; ++step) relax_grid(5), save_values(file, values, 10000);
  unlink("trace.dat");
}

__attribute__((noinline)) int open_locked(const char* name) {
  const int file = open(name, O_WRONLY | O_CREAT, 0644);
  if (flock(file, LOCK_EX) != 0) exit(1);  // @lock
  return file;
}

// The child keeps the lock that it inherits.
static void share_results(void) {
  relax_grid(150);
  const int file = open_locked("results.dat");
  if (fork() == 0) usleep(fixed ? 0 : 400000), _exit(0);
  close(file);
  close(open_locked("results.dat"));
  wait(NULL);
  unlink("results.dat");
}

int main(void) {
  if (is_pair("unbuffered_writes")) write_trace();
  if (is_pair("locked_file")) share_results();
  return 0;
}
