// Something for every view: a parallel region with a loop, a sleep, and a function whose name is a formula.
// With an argument, it ends by SIGKILL.
#include <signal.h>
#include <time.h>
#include <unistd.h>

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec / 1e9;
}

__attribute__((noipa)) void crunch(double seconds) {
  for (const double end = cpu_seconds() + seconds; cpu_seconds() < end;) {
    for (volatile int hot_counter = 0; hot_counter < 200000; ++hot_counter) continue;
  }
}

__attribute__((noipa)) int formula(void) __asm__("\"=cmd()\"");
int formula(void) {
  crunch(0.1);
  return 0;
}

int main(int argc, char** argv) {
  (void)argv;
#pragma omp parallel num_threads(2)
  crunch(0.2);
  usleep(100000);
  const int status = formula();
  if (argc > 1) raise(SIGKILL);
  return status;
}
