// between_ticks: works in three functions for about a millisecond at a time and then sleeps, on a CPU that it
// shares with a busy loop. Its turns then fall between the kernel's ticks. Prints each function's CPU time in
// ms.
#include "hazard.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>

// Its length varies, so that the cycle is never a simple fraction of the sampling period, and samples are
// independent draws.
FRAME static void long_part(void) {
  for (volatile int i = rand() % 900000; i > 0; --i) continue;
}

FRAME static void short_part(void) {
  for (volatile int i = 0; i < 150000; ++i) continue;
}

FRAME static void reader(int file) {
  static char buffer[1 << 15];
  EXPECT(read(file, buffer, sizeof buffer) > 0);
}

int main(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  EXPECT(sched_setaffinity(0, sizeof one, &one) == 0);
  const pid_t rival = fork();
  if (rival == 0) execle("/bin/sh", "sh", "-c", "while :; do :; done", NULL, (char*[]){NULL});

  const int file = open("/dev/urandom", O_RDONLY);
  double ms[3] = {0};
  while (ms[0] + ms[1] + ms[2] < 900) {
    double start = thread_cpu_ms();
    for (int part = 0; part < 3; ++part) {
      part == 0 ? long_part() : part == 1 ? short_part() : reader(file);
      const double end = thread_cpu_ms();
      ms[part] += end - start;
      start = end;
    }
    usleep(200);
  }
  kill(rival, SIGKILL);
  printf("long_part %f\nshort_part %f\nreader %f\n%d\n", ms[0], ms[1], ms[2], getpid());
  return 0;
}
