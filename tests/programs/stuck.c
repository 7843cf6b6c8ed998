// Threads that wait for ever, or seem to. Usage: stuck CASE
#define _GNU_SOURCE
#include <linux/futex.h>
#include <omp.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both;
static volatile long sink;
static sigjmp_buf escape;

// Keeps its frame: no call in it is a jump.
#define FRAME __attribute__((noinline, optimize("no-optimize-sibling-calls"))) static void*

static int end_of_new_pipe(int which) {
  int ends[2];
  return pipe(ends) == 0 ? ends[which] : -1;
}

FRAME in_lock(void* mutex) {
  pthread_mutex_lock(mutex);
  return 0;
}

FRAME in_condition(void* unused) {
  static pthread_cond_t never = PTHREAD_COND_INITIALIZER;
  pthread_mutex_lock(&second);
  while (1) pthread_cond_wait(&never, &second);
  return unused;
}

FRAME in_read(void* descriptor) {
  char byte;
  sink = read((int)(long)descriptor, &byte, 1);
  return 0;
}

FRAME with_data(void* descriptor) {
  return in_read(descriptor);
}

FRAME with_none(void* descriptor) {
  sink = 1;
  return in_read(descriptor);
}

// The last read has the same return address and stack pointer as those before it.
FRAME read_by_turns(void* unused) {
  int ends[2];
  sink = pipe(ends);
  for (int turn = 0; turn < 50; ++turn) {
    sink = write(ends[1], "x", 1);
    usleep(2000);
    with_data((void*)(long)ends[0]);
  }
  with_none((void*)(long)ends[0]);
  return unused;
}

FRAME in_stream(void* unused) {
  char line[8];
  sink = (long)fgets(line, sizeof line, fdopen(end_of_new_pipe(0), "r"));
  return unused;
}

FRAME in_write(void* unused) {
  static char block[1 << 20];
  sink = write(end_of_new_pipe(1), block, sizeof block);
  return unused;
}

FRAME in_sleep(void* unused) {
  sleep(1000);
  return unused;
}

FRAME in_futex(void* unused) {
  static int word;
  while (1) syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL);
  return unused;
}

FRAME compute(void* unused) {
  for (;;) ++sink;
  return unused;
}

FRAME tick(void* unused) {
  while (1) usleep(20000);
  return unused;
}

FRAME lock_both(void* backwards) {
  pthread_mutex_lock(backwards ? &second : &first);
  pthread_barrier_wait(&both);
  return in_lock(backwards ? &first : &second);
}

static pthread_t start(void* (*routine)(void*), void* argument) {
  pthread_t thread;
  pthread_create(&thread, 0, routine, argument);
  return thread;
}

static void jump_out(int signal) {
  siglongjmp(escape, signal);
}

static void give_up(int signal) {
  _exit(signal);
}

FRAME in_team(void* unused) {
  static omp_lock_t lock;
  omp_init_lock(&lock);
  omp_set_lock(&lock);
#pragma omp parallel num_threads(5)
  {
    const int number = omp_get_thread_num();
    if (number == 1) in_read((void*)(long)end_of_new_pipe(0));
    if (number == 2) omp_set_lock(&lock);
    if (number > 2) {
#pragma omp barrier
    }
    sink = 2;
  }
  return unused;
}

FRAME at_region_end(void* unused) {
#pragma omp parallel num_threads(3)
  if (omp_get_thread_num() == 1) in_read((void*)(long)end_of_new_pipe(0));
  return unused;
}

FRAME after_region(void* unused) {
#pragma omp parallel num_threads(3)
  sink = 1;
  in_read((void*)(long)end_of_new_pipe(0));
  return unused;
}

int main(int argc, char** argv) {
  const char* const name = argc > 1 ? argv[1] : "";
  if (strcmp(name, "waits") == 0) {
    // Only root may now read this process's memory, or trace it.
    prctl(PR_SET_DUMPABLE, 0);
    pthread_mutex_lock(&first);
    void* (*const routines[])(void*) = {in_lock,   in_lock,  in_condition, read_by_turns,
                                        in_stream, in_write, in_sleep,     in_futex};
    for (size_t i = 0; i < sizeof routines / sizeof *routines; ++i) start(routines[i], &first);
    pthread_join(start(compute, 0), 0);
  } else if (strcmp(name, "locks") == 0) {
    pthread_barrier_init(&both, 0, 2);
    start(lock_both, &both);
    lock_both(0);
  } else if (strcmp(name, "ticks") == 0) {
    pthread_join(start(tick, 0), 0);
  } else if (strcmp(name, "jump") == 0) {
    signal(SIGALRM, jump_out);
    ualarm(100000, 0);
    if (sigsetjmp(escape, 1) == 0) in_read((void*)(long)end_of_new_pipe(0));
    compute(0);
  } else if (strcmp(name, "input") == 0) {
    signal(SIGTERM, give_up);
    with_none((void*)(long)end_of_new_pipe(0));
  } else if (strcmp(name, "team") == 0) {
    in_team(0);
  } else if (strcmp(name, "region_end") == 0) {
    at_region_end(0);
  } else if (strcmp(name, "idle") == 0) {
    after_region(0);
  }
  return 0;
}
