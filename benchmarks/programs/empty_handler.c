// Preloaded, takes RATE samples a second as the perf engine does, and does nothing with them. No profiler
// that unwinds in a signal handler can pause a thread for less.
#include <linux/perf_event.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static void ignore(int signal) {
  (void)signal;
}

__attribute__((constructor)) static void start(void) {
  signal(SIGTRAP, ignore);
  struct perf_event_attr event = {.size = sizeof event,
                                  .type = PERF_TYPE_SOFTWARE,
                                  .config = PERF_COUNT_SW_TASK_CLOCK,
                                  .sample_period = 1000000000 / atoi(getenv("RATE")),
                                  .exclude_kernel = 1,
                                  .remove_on_exec = 1,
                                  .sigtrap = 1};
  if (syscall(SYS_perf_event_open, &event, 0, -1, -1, 0) < 0) _exit(1);
}
