// Call paths through frames of many shapes. The tests build this with and without each kind of unwind table.
#include "hazard.h"

#include <alloca.h>
#include <signal.h>
#include <sys/mman.h>

// Calls nothing, so that it has no frame even where frame pointers are kept.
FRAME static void leaf(long turns) {
  while (turns-- > 0) asm volatile("");
}

FRAME static void spin(double ms) {
  for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) leaf(2000000);
}

FRAME static void realigned(int size) {
  char aligned[64] __attribute__((aligned(64)));
  char* const varying = alloca(size);
  asm volatile("" : : "r"(aligned), "r"(varying) : "memory");
  spin(100);
  asm volatile("" : : "r"(aligned), "r"(varying) : "memory");
}

FRAME static void checked(int size) {
  if (size < 0) abort();
  realigned(size);
  if (errno == EDOM) exit(3);
}

FRAME static void handler(int signal) {
  checked(signal);
}

FRAME static void interrupted(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
}

FRAME static void shapes(void) {
  interrupted();
}

// No instruction leads from here to a return.
FRAME __attribute__((noreturn)) static void last(void) {
  spin(100);
  puts("done");
  exit(0);
}

FRAME static void no_return(void) {
  last();
}

#if defined(__x86_64__)
FRAME static void generated(void) {
  // push %rbx; mov %rdi, %rbx; call *%rsi; 1: dec %rbx; jnz 1b; pop %rbx; ret
  const unsigned char code[] = {0x53, 0x48, 0x89, 0xfb, 0xff, 0xd6, 0x48, 0xff, 0xcb, 0x75, 0xfb, 0x5b, 0xc3};
  void* const page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void (*const function)(long, void (*)(long)) = memcpy(page, code, sizeof code);
  for (const double end = thread_cpu_ms() + 100; thread_cpu_ms() < end;) function(2000000, leaf);
}
#endif

// Recursion through 40 functions, 50 times round.
#define LINK(name, next)          \
  FRAME static void name(int n) { \
    next(n);                      \
  }
#define FOUR(name, next) LINK(name##3, next) LINK(name##2, name##3) LINK(name##1, name##2) LINK(name, name##1)
#define TWENTY(name, next) \
  FOUR(name##d, next) FOUR(name##c, name##d) FOUR(name##b, name##c) FOUR(name##a, name##b) FOUR(name, name##a)
static void cycle(int rounds);
TWENTY(inner, cycle)
TWENTY(outer, inner)
FRAME static void cycle(int rounds) {
  rounds == 0 ? spin(100) : outer(rounds - 1);
}

FRAME static void long_cycles(void) {
  cycle(50);
}

static volatile int is_done;

static void* sampled_beside_forks(void* unused) {
  for (int i = 0; i < 20; ++i) {
    char text[64];
    for (int j = 0; j < 3000; ++j)
      snprintf(text, sizeof text, "%g %s", strtod("1.5e3", NULL) * j, getenv("HOME"));
    spin(1);
  }
  is_done = 1;
  return unused;
}

// New code is met all the time, while another thread is in fork.
FRAME static void forks(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) threads[i] = start_thread(sampled_beside_forks, NULL, 0);
  for (int i = 0; i < 40 && !is_done; ++i) {
    const pid_t child = fork();
    if (child == 0) _exit(0);
    expect_success(child);
  }
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], NULL);
}

FRAME int main(int argc, char** argv) {
  SCENARIO(shapes);
  SCENARIO(no_return);
#if defined(__x86_64__)
  SCENARIO(generated);
#endif
  SCENARIO(long_cycles);
  SCENARIO(forks);
  return 2;
}
