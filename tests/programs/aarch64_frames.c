// The frames that AArch64 unwinders get wrong, each under a caller of its own. Build it with signed return
// addresses, SVE, and no frame pointer.
#include <arm_sve.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "busy.h"

#define OWN_FRAME __attribute__((noipa))
#define REPEAT(work) \
  for (const double end = thread_cpu_ms() + 250; thread_cpu_ms() < end;) work

// Its return address never leaves x30.
OWN_FRAME void leaf(void) {
  for (int i = 0; i < 200000; ++i) __asm__ volatile("");
}
OWN_FRAME void calls_leaf(void) {
  REPEAT(leaf());
}

OWN_FRAME void calls_vdso(void) {
  struct timespec now;
  REPEAT(for (int i = 0; i < 2000; ++i) clock_gettime(CLOCK_MONOTONIC, &now));
}

// Like a BLAS kernel: a frame, no frame record, and no unwind table.
void handwritten(long rounds);
__asm__(
    ".text; .balign 4; .type handwritten, %function\n"
    "handwritten: sub sp, sp, 96; stp d8, d9, [sp]\n"
    "1: subs x0, x0, 1; b.ne 1b\n"
    "ldp d8, d9, [sp]; add sp, sp, 96; ret\n"
    ".size handwritten, . - handwritten");
OWN_FRAME void calls_handwritten(void) {
  REPEAT(handwritten(200000));
}

// The size of its frame depends on the processor's vector length.
OWN_FRAME void uses_vectors(svfloat64_t* first, svfloat64_t* second) {
  (void)first, (void)second;
  leaf();
}
OWN_FRAME void scalable(void) {
  svfloat64_t first = svdup_f64(1), second = svdup_f64(2);
  uses_vectors(&first, &second);
}
OWN_FRAME void calls_scalable(void) {
  REPEAT(scalable());
}

OWN_FRAME void handler(int signal) {
  (void)signal;
  REPEAT(leaf());
}
OWN_FRAME void raises(void) {
  signal(SIGUSR1, handler);
  raise(SIGUSR1);
  signal(SIGUSR1, SIG_DFL);
}

OWN_FRAME void* in_thread(void* result) {
  REPEAT(leaf());
  return result;
}

// With "user", leaves out what qemu-aarch64 does in its own way: the vDSO and the signal trampoline.
int main(int argc, char** argv) {
  calls_leaf();
  calls_handwritten();
  calls_scalable();
  pthread_t thread;
  pthread_create(&thread, NULL, in_thread, NULL);
  pthread_join(thread, NULL);
  if (argc > 1 && strcmp(argv[1], "user") == 0) return 0;
  calls_vdso();
  raises();
  return 0;
}
