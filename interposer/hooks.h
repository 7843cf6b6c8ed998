// Every function of libc that we stand in front of, and the way to the one behind us.
// MPI's and OpenMP's are in mpi/, gomp.cc and ompt.cc: they may be loaded later, or more than once.
#pragma once

#include <atomic>

// Calls that may block. All take and return integers or pointers only, so one wrapper serves each list.
// Those in the first are single system calls, which can be made again after EINTR with the same arguments.
// clang-format off
#define OV_REPEATABLE_HOOKS(X)                                                                                \
  X(read) X(write) X(pread) X(pwrite) X(pread64) X(pwrite64) X(readv) X(writev) X(preadv) X(pwritev)          \
  X(preadv64) X(pwritev64) X(__read_chk) X(__pread_chk) X(__pread64_chk) X(sendfile) X(sendfile64) X(splice)  \
  X(copy_file_range) X(open) X(open64) X(openat) X(openat64) X(__open_2) X(__open64_2) X(creat) X(flock)      \
  X(lockf) X(accept) X(accept4) X(connect) X(send) X(sendto) X(sendmsg) X(recv) X(__recv_chk) X(recvfrom)     \
  X(recvmsg) X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(msgsnd) X(msgrcv) X(select) X(pause)

#define OV_BLOCKING_HOOKS(X)                                                                                  \
  X(close) X(fdatasync) X(sync) X(msync) X(ftruncate) X(ftruncate64) X(posix_fallocate) X(unlink)             \
  X(rename) X(mkdir) X(aio_suspend)                                                                           \
  X(fopen) X(fopen64) X(fclose) X(fflush) X(fread) X(fwrite) X(__fread_chk) X(fgets) X(__fgets_chk) X(fputs)  \
  X(puts) X(getline) X(getdelim) X(__getdelim) X(fseek) X(fseeko) X(vfprintf) X(__vfprintf_chk)               \
  X(__isoc99_vfscanf) X(__overflow) X(__uflow) X(system) X(pclose)                                            \
  X(pthread_join) X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                    \
  X(pthread_barrier_wait) X(pthread_mutex_timedlock)

// Those with wrappers of their own, and what those wrappers call.
#define OV_OTHER_HOOKS(X)                                                                                     \
  X(fsync) X(fpathconf) X(sched_yield) X(putc) X(fputc) X(getc) X(fgetc)                                      \
  X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)       \
  X(semop) X(semtimedop) X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep)                     \
  X(pthread_mutex_lock) X(pthread_mutex_trylock)                                                              \
  X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)   \
  X(pthread_create) X(thrd_create) X(dlclose) X(_exit) X(wait4) X(syscall)                                    \
  X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat)                                              \
  X(sigaction) X(signal) X(sysv_signal) X(sigset) X(sigignore) X(sigaltstack) X(sigprocmask)                  \
  X(pthread_sigmask) X(sigtimedwait) X(sigsuspend) X(pthread_kill) X(pthread_sigqueue) X(signalfd)
// clang-format on

#define OV_ALL_HOOKS(X) OV_REPEATABLE_HOOKS(X) OV_BLOCKING_HOOKS(X) OV_OTHER_HOOKS(X)

// Defines the exported function `name`. In C++ it is called wrap_name, which avoids libc's own declaration.
#define OV_WRAP(Result, name, ...)                                                      \
  extern "C" [[gnu::visibility("default")]] Result wrap_##name(__VA_ARGS__) asm(#name); \
  extern "C" Result wrap_##name(__VA_ARGS__)

// The function behind our `name`.
#define OV_NEXT(name) \
  reinterpret_cast<decltype(&wrap_##name)>(::ov::interposer::next(::ov::interposer::Hook::of_##name))

namespace ov::interposer {

enum class Hook {
#define OV_HOOK_NUMBER(name) of_##name,
  OV_ALL_HOOKS(OV_HOOK_NUMBER) count
};

extern std::atomic<void*> next_functions[static_cast<int>(Hook::count)];

const char* name_of(Hook hook);
void* find_next(Hook hook);
// After this no wrapper calls the loader, which is not safe everywhere that they are called from.
void find_all_next();

inline void* next(Hook hook) {
  void* const known = next_functions[static_cast<int>(hook)].load(std::memory_order_relaxed);
  return known != nullptr ? known : find_next(hook);
}

}  // namespace ov::interposer
