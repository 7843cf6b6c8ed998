#include "hazard.h"

#include <limits.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <ucontext.h>

#if defined(__x86_64__)
// Counts its argument down, under the given unwind directives, with rubbish in the frame pointer.
#define SPINNER(name, begin, end)                                                                 \
  void name(long count, long rubbish);                                                            \
  asm(".text\n.type " #name ", @function\n" #name ":\n" begin                                     \
      "\npush %rbp; push %rbx; mov %rsi, %rbp; lea 2f(%rip), %rbx\n1: dec %rdi; nop\n2: jnz 1b\n" \
      "pop %rbx; pop %rbp; ret\n" end "\n.size " #name ", . - " #name)
#define SPINNER_WITH(name, directives) SPINNER(name, ".cfi_startproc;" directives, ".cfi_endproc")
SPINNER(no_table, "", "");
SPINNER_WITH(wild_frame, ".cfi_def_cfa %rbp, 16");
SPINNER_WITH(far_frame, ".cfi_def_cfa_offset 0x7000000");
SPINNER_WITH(own_caller, ".cfi_register %rip, %rbx");
SPINNER_WITH(false_root, ".cfi_undefined %rip");
SPINNER_WITH(wild_expression, ".cfi_escape 0x0f, 3, 0x76, 0, 0x06");  // The frame is at *rbp.

FRAME static void spin_in(void (*spinner)(long, long)) {
  const long rubbish[] = {0, 8, -8, 0x7ffffffff000, 0x4141414141414141, (long)&rubbish + 3};
  int turn = 0;
  for (const double end = thread_cpu_ms() + 30; thread_cpu_ms() < end;) spinner(500000, rubbish[turn++ % 6]);
}

static void false_tables(void) {
  work(100);
  const unsigned char loop[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};  // dec %rdi; jnz; ret
  void* const generated =
      mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(generated, loop, sizeof loop);
  void (*const spinners[])(long, long) = {no_table,        wild_frame, far_frame, false_root,
                                          wild_expression, generated,  own_caller};
  for (int i = 0; i < 7; ++i) spin_in(spinners[i]);
}
#endif

static ucontext_t scheduler, coroutine;
static jmp_buf landing;

FRAME static void on_heap_stack(void) {
  for (;;) {
    use_cpu(0.3);
    swapcontext(&coroutine, &scheduler);
  }
}

FRAME static void jump_out(void) {
  use_cpu(0.3);
  longjmp(landing, 1);
}

static void other_stacks(void) {
  work(100);
  for (const double end = thread_cpu_ms() + 100; thread_cpu_ms() < end;) {
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20};
    makecontext(&coroutine, on_heap_stack, 0);
    for (int i = 0; i < 10; ++i) swapcontext(&scheduler, &coroutine);
    free(coroutine.uc_stack.ss_sp);
  }
  for (const double end = thread_cpu_ms() + 100; thread_cpu_ms() < end;) {
    if (setjmp(landing) == 0) jump_out();
  }
}

// Works with less stack left than a signal's frame takes.
static void* nearly_full(void* unused) {
  pthread_attr_t attributes;
  void* low;
  size_t size;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &low, &size);
  volatile char filler[(char*)__builtin_frame_address(0) - (char*)low - 900];
  filler[0] = 0;
  work(60 + filler[0]);
  return unused;
}

static volatile int handled;

// Sets the whole mask, as a handler that blocks and restores signals does.
static void on_small_stack(int signal) {
  sigset_t none = {0};
  sigprocmask(SIG_SETMASK, &none, NULL);
  use_cpu(10);
  handled += signal == SIGUSR1;
}

static void small_stacks(void) {
  work(20);
  pthread_join(start_thread(nearly_full, NULL, PTHREAD_STACK_MIN), NULL);

  const size_t page = getpagesize(), frame = sysconf(_SC_MINSIGSTKSZ);
  char* const memory = mmap(NULL, 32 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(memory, page, PROT_NONE);
  const struct sigaction action = {.sa_handler = on_small_stack, .sa_flags = SA_ONSTACK};
  struct sigaction seen;
  EXPECT(sigaction(SIGUSR1, &action, NULL) == 0 && sigaction(SIGUSR1, NULL, &seen) == 0);
  EXPECT(!sigismember(&seen.sa_mask, SIGURG));
  on_small_stack(0);
  stack_t stack, old;
  EXPECT(sigaltstack(NULL, &old) == 0 && old.ss_flags == SS_DISABLE);
  for (size_t spare = 700; spare <= 1400; spare *= 2) {
    stack = (stack_t){.ss_sp = memory + page, .ss_size = frame + spare};
    EXPECT(sigaltstack(&stack, NULL) == 0 && sigaltstack(NULL, &old) == 0);
    EXPECT(old.ss_sp == stack.ss_sp && old.ss_size == stack.ss_size);
    raise(SIGUSR1);
    work(40);
  }
  EXPECT(handled == 2);
}

// The first samples of so deep a stack can hold the thread up for 20 ms, which the second part makes up for.
FRAME static void work_80_ms(void) {
  const double start = thread_cpu_ms();
  work(50);
  use_cpu(80 - (thread_cpu_ms() - start));
}

FRAME static void recurse(int depth) {
  depth == 0 ? work_80_ms() : recurse(depth - 1);
}

FRAME static void huge_frames(int depth) {
  volatile char frame[1 << 20];
  frame[0] = 0;
  depth == 0 ? work(80 + frame[0]) : huge_frames(depth - 1);
}

static void deep_stacks(void) {
  recurse(10000);
  huge_frames(4);
}

int main(int argc, char** argv) {
#if defined(__x86_64__)
  SCENARIO(false_tables);
#endif
  SCENARIO(other_stacks);
  SCENARIO(small_stacks);
  SCENARIO(deep_stacks);
  return 2;
}
