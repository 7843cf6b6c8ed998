// Preloaded under qemu-aarch64, in place of two things that Linux does and the emulator refuses.
#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

// With an old size of 0, copies a shared mapping.
void* mremap(void* old, size_t old_size, size_t size, int flags, ...) {
  if (old_size == 0) {
    old_size = getauxval(AT_PAGESZ);
    void* const copy = (void*)syscall(SYS_mremap, old, old_size, old_size, flags | MREMAP_DONTUNMAP, 0);
    // This tells the emulator that the page is still there.
    if (copy == MAP_FAILED || mprotect(old, old_size, PROT_READ | PROT_WRITE) != 0) return MAP_FAILED;
    old = copy;
  }
  return (void*)syscall(SYS_mremap, old, old_size, size, flags, 0);
}

// A child with no exit signal.
int __clone(int (*function)(void*), void* stack, int flags, void* argument, ...) {
  return clone(function, stack, flags | SIGCHLD, argument);
}
