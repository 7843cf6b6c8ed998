// Preloaded, takes RATE samples a second as the perf engine does, and does nothing with them. No profiler
// that unwinds in a signal handler can pause a thread for less.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void ignore(int signal) {
  (void)signal;
}

__attribute__((constructor)) static void start(void) {
  signal(SIGURG, ignore);
  struct perf_event_attr event = {.size = sizeof event,
                                  .type = PERF_TYPE_SOFTWARE,
                                  .config = PERF_COUNT_SW_TASK_CLOCK,
                                  .sample_period = 1000000000 / atoi(getenv("RATE")),
                                  .exclude_kernel = 1};
  const int file = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (file < 0 || fcntl(file, F_SETOWN, getpid()) || fcntl(file, F_SETSIG, SIGURG) ||
      fcntl(file, F_SETFL, O_ASYNC))
    _exit(1);
}
