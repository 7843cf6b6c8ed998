// Preloaded, takes RATE samples a second in each thread as the perf engine does, and does nothing with them.
// No profiler that unwinds in a signal handler can pause a thread for less.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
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
  const struct f_owner_ex owner = {F_OWNER_TID, (pid_t)syscall(SYS_gettid)};
  if (file < 0 || fcntl(file, F_SETOWN_EX, &owner) || fcntl(file, F_SETSIG, SIGURG) ||
      fcntl(file, F_SETFL, O_ASYNC))
    _exit(1);
}

struct Task {
  void* (*function)(void*);
  void* argument;
};

static void* run_sampled(void* allocated) {
  const struct Task task = *(struct Task*)allocated;
  free(allocated);
  start();
  return task.function(task.argument);
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*function)(void*),
                   void* argument) {
  __typeof__(&pthread_create) const next = dlsym(RTLD_NEXT, "pthread_create");
  struct Task* const task = malloc(sizeof *task);
  *task = (struct Task){function, argument};
  return next(thread, attributes, run_sampled, task);
}
