// Counts the signals that the profiler sends to this thread. Usage: sample_signals computes|half MILLISECONDS
// With `half`, it computes and reads /dev/zero by turns, in pieces of random length.
// Prints the signals and the CPU milliseconds of each part.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "busy.h"

static struct {
  void (*handler)(int, siginfo_t*, void*);
  unsigned long flags, restorer, mask;
} profilers, counting;
static volatile long signals;

static void count(int number, siginfo_t* info, void* context) {
  ++signals;
  profilers.handler(number, info, context);
}

// The profiler wraps libc's ways to set a handler, `syscall` among them.
static void set_action(void* action, void* old) {
#if defined(__aarch64__)
  register long x8 __asm__("x8") = SYS_rt_sigaction, x0 __asm__("x0") = SIGURG, x3 __asm__("x3") = 8;
  register void *x1 __asm__("x1") = action, *x2 __asm__("x2") = old;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
#else
#error "The tests run this program only in the emulated AArch64 system."
#endif
}

// Empty instructions advance the guest's clock, and take the emulator no time.
__attribute__((noipa)) void computes(int steps) {
  for (int i = 0; i < steps; ++i) __asm__ volatile(".rept 200; nop; .endr");
}

__attribute__((noipa)) void reads(int file, int bytes) {
  static char buffer[1 << 20];
  if (read(file, buffer, bytes) < 0) abort();
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const int is_half = strcmp(argv[1], "half") == 0, file = open("/dev/zero", O_RDONLY);
  set_action(NULL, &profilers);
  counting = profilers;
  counting.handler = count;
  set_action(&counting, NULL);

  double ms[2] = {0, 0};
  for (double start = thread_cpu_ms(), end; ms[0] + ms[1] < atof(argv[2]); start = end) {
    const int in_kernel = is_half && ms[1] < ms[0];
    if (in_kernel)
      reads(file, rand() % (1 << 20));
    else
      computes(is_half ? rand() % 4000 : 20000);
    end = thread_cpu_ms();
    ms[in_kernel] += end - start;
  }
  printf("signals %ld\ncomputes %f\nreads %f\n", signals, ms[0], ms[1]);
  return 0;
}
