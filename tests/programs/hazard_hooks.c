// Replaces the allocator, mmap and more, under one lock that is not recursive, as memory-registration caches
// do. It ends with status 98 if a signal handler calls any of them.
#include "hazard_plugins.h"

#include <link.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t);
void __libc_free(void*);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static volatile int watching;

// The program blocks no signal, so a blocked one means that a handler is running.
static void check_caller(void) {
  unsigned long mask = 0;
  if (watching) syscall(SYS_rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
  if (mask != 0) syscall(SYS_exit_group, 98);
}

#define LOCKED(Result, call)      \
  check_caller();                 \
  pthread_mutex_lock(&lock);      \
  Result result = (Result)(call); \
  pthread_mutex_unlock(&lock);    \
  return result

void* malloc(size_t size) {
  LOCKED(void*, __libc_malloc(size));
}
void* calloc(size_t count, size_t size) {
  LOCKED(void*, __libc_calloc(count, size));
}
void* realloc(void* block, size_t size) {
  LOCKED(void*, __libc_realloc(block, size));
}
void free(void* block) {
  check_caller();
  __libc_free(block);
}
void* mmap(void* at, size_t size, int access, int flags, int fd, off_t offset) {
  LOCKED(void*, syscall(SYS_mmap, at, size, access, flags, fd, offset));
}
int munmap(void* at, size_t size) {
  LOCKED(int, syscall(SYS_munmap, at, size));
}

static void* in_libc(const char* name) {
  void* const newer = dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
  return newer != NULL ? newer : dlvsym(RTLD_NEXT, name, "GLIBC_2.17");
}

// Allocates at its first calls, as glibc's did before 2.34. The tail call keeps the caller for RTLD_NEXT.
void* dlsym(void* handle, const char* name) {
  static void* volatile state;
  check_caller();
  if (state == NULL) state = calloc(1, 32);
  return ((typeof(dlsym)*)in_libc("dlsym"))(handle, name);
}

int dl_iterate_phdr(int (*visit)(struct dl_phdr_info*, size_t, void*), void* data) {
  check_caller();
  return ((typeof(dl_iterate_phdr)*)in_libc("dl_iterate_phdr"))(visit, data);
}

int pthread_mutex_unlock(pthread_mutex_t* mutex) {
  static typeof(pthread_mutex_unlock)* real;
  check_caller();
  if (real == NULL) real = in_libc("pthread_mutex_unlock");
  return real(mutex);
}

static void hooks(void) {
  watching = 1;
  churn(150);
  pthread_mutex_lock(&lock);
  work(150);
  pthread_mutex_unlock(&lock);
  watching = 0;
}

int main(int argc, char** argv) {
  SCENARIO(hooks);
  return 2;
}
