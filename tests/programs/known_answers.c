// Programs whose profiles are known. Each part prints its name and the CPU milliseconds that it really took.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "busy.h"

#define OWN_FRAME __attribute__((noipa))
#define TIMED(name, call)                             \
  do {                                                \
    const double start = thread_cpu_ms();             \
    call;                                             \
    printf("%s %f\n", name, thread_cpu_ms() - start); \
  } while (0)

OWN_FRAME void sixty(void) {
  use_cpu(600);
}
OWN_FRAME void thirty(void) {
  use_cpu(300);
}
OWN_FRAME void ten(void) {
  use_cpu(100);
}

OWN_FRAME void shared(double ms) {
  use_cpu(ms);
}
OWN_FRAME void heavy_caller(void) {
  TIMED("heavy_caller", shared(450));
}
OWN_FRAME void light_caller(void) {
  TIMED("light_caller", shared(150));
}

OWN_FRAME void computes(void) {
  use_cpu(100);
}
OWN_FRAME void reads(int file) {
  static char buffer[4 << 20];
  for (const double end = thread_cpu_ms() + 100; thread_cpu_ms() < end;) {
    for (int i = 0; i < 100; ++i) {
      if (read(file, buffer, sizeof buffer) < 0) abort();
    }
  }
}

static void* report_clock(void) {
  printf("%ld %f\n", syscall(SYS_gettid), thread_cpu_ms());
  return NULL;
}

OWN_FRAME void* works(void* ms) {
  use_cpu((long)ms);
  return report_clock();
}

OWN_FRAME void* works_and_sleeps(void* unused) {
  (void)unused;
  for (int round = 0; round < 4; ++round) {
    use_cpu(100);
    usleep(100000);
  }
  return report_clock();
}

OWN_FRAME void brief_work(void) {
  use_cpu(1);
}
OWN_FRAME void* brief_thread(void* result) {
  brief_work();
  return result;
}

static volatile int is_done;

OWN_FRAME void* yields(void* unused) {
  while (!is_done) sched_yield();
  return unused;
}

// One thread works, while another on the same CPU waits for it by yielding.
OWN_FRAME void shares_a_cpu(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  pthread_t waiter;
  pthread_create(&waiter, NULL, yields, NULL);
  use_cpu(300);
  is_done = 1;
  pthread_join(waiter, NULL);
}

// Spends 100 ms on each of the first two CPUs that it may use, twice, and ends on the second.
OWN_FRAME void moves(void) {
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  int cpus[2], count = 0;
  for (int cpu = 0; cpu < CPU_SETSIZE && count < 2; ++cpu) {
    if (CPU_ISSET(cpu, &allowed)) cpus[count++] = cpu;
  }
  for (int step = 0; step < 4; ++step) {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cpus[step % count], &one);
    sched_setaffinity(0, sizeof one, &one);
    use_cpu(step == 0 ? 300 : 100);
  }
}

int main(int argc, char** argv) {
  const char* const mode = argc > 1 ? argv[1] : "";
  pthread_t threads[3];
  if (strcmp(mode, "split") == 0) {
    TIMED("sixty", sixty());
    TIMED("thirty", thirty());
    TIMED("ten", ten());
  } else if (strcmp(mode, "callers") == 0) {
    heavy_caller();
    light_caller();
  } else if (strcmp(mode, "read") == 0) {
    const int file = open("/dev/zero", O_RDONLY);
    for (int round = 0; round < 5; ++round) {
      TIMED("computes", computes());
      TIMED("reads", reads(file));
    }
  } else if (strcmp(mode, "clocks") == 0) {
    pthread_create(&threads[0], NULL, works, (void*)30);
    pthread_create(&threads[1], NULL, works, (void*)250);
    pthread_create(&threads[2], NULL, works_and_sleeps, NULL);
    for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
  } else if (strcmp(mode, "brief") == 0) {
    for (int i = 0; i < 400; ++i) {
      pthread_create(&threads[0], NULL, brief_thread, NULL);
      pthread_join(threads[0], NULL);
    }
  } else if (strcmp(mode, "long_read") == 0) {
    static char buffer[48 << 20];
    const int file = open("/dev/urandom", O_RDONLY);
    thirty();
    TIMED("read", if (read(file, buffer, sizeof buffer) != sizeof buffer) abort());
    ten();
  } else if (strcmp(mode, "sleep_then_split") == 0) {
    usleep(1700000);
    sixty();
    thirty();
  } else if (strcmp(mode, "ageing") == 0) {
    shared(9800);
    TIMED("sixty", sixty());
    TIMED("thirty", thirty());
    shared(1500);
  } else if (strcmp(mode, "yield") == 0) {
    shares_a_cpu();
  } else if (strcmp(mode, "moves") == 0) {
    const size_t size = 64 << 20;
    char* const memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    munmap(memory, size);
    moves();
  } else {
    return 2;
  }
  return 0;
}
