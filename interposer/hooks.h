// Every function of libc that we stand in front of, and the way to the one behind us.
// MPI's and OpenMP's are in mpi/, gomp.cc and ompt.cc: they may be loaded later, or more than once.
#pragma once

#include <atomic>

// Calls that may block. All take and return integers or pointers only, so one wrapper serves each list.
// Those in the first are single system calls, which can be made again after EINTR with the same arguments.
// clang-format off
#define OV_REPEATABLE_HOOKS(X)                                                                                \
  X(accept) X(accept4) X(connect) X(sem_wait) X(sem_timedwait) X(sem_clockwait) X(msgsnd) X(msgrcv)           \
  X(select) X(pause)

#define OV_BLOCKING_HOOKS(X)                                                                                  \
  X(sync) X(msync) X(aio_suspend) X(fclose) X(fflush) X(fread) X(fwrite) X(__fread_chk) X(fgets)              \
  X(__fgets_chk) X(fputs) X(puts) X(getline) X(getdelim) X(__getdelim) X(fseek) X(fseeko) X(vfprintf)         \
  X(__vfprintf_chk) X(__isoc99_vfscanf) X(__overflow) X(__uflow) X(system) X(waitid)                          \
  X(pthread_join) X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                    \
  X(pthread_barrier_wait) X(pthread_mutex_timedlock)

// Calls on files, which io/ counts. The letters a to f stand for their arguments.
// With the operation. The descriptor is a.
#define OV_TRANSFER_HOOKS(X)                                                                                  \
  X(read, read) X(pread, read) X(pread64, read) X(readv, read) X(preadv, read) X(preadv64, read)              \
  X(preadv2, read) X(preadv64v2, read) X(__read_chk, read) X(__pread_chk, read) X(__pread64_chk, read)        \
  X(recv, read) X(__recv_chk, read) X(recvfrom, read) X(__recvfrom_chk, read) X(recvmsg, read)                \
  X(write, write) X(pwrite, write) X(pwrite64, write) X(writev, write) X(pwritev, write) X(pwritev64, write)  \
  X(pwritev2, write) X(pwritev64v2, write) X(send, write) X(sendto, write) X(sendmsg, write) X(flock, lock)   \
  X(lockf, lock) X(lockf64, lock)

// With the descriptors that they read and write.
#define OV_COPY_HOOKS(X)                                                                                      \
  X(sendfile, b, a) X(sendfile64, b, a) X(splice, a, c) X(copy_file_range, a, c)

// With the folder that a relative path starts from, the path and the flags.
#define OV_OPEN_HOOKS(X)                                                                                      \
  X(open, AT_FDCWD, a, b) X(open64, AT_FDCWD, a, b) X(__open_2, AT_FDCWD, a, b)                               \
  X(__open64_2, AT_FDCWD, a, b) X(openat, a, b, c) X(openat64, a, b, c) X(__openat_2, a, b, c)                \
  X(__openat64_2, a, b, c) X(creat, AT_FDCWD, a, 0) X(creat64, AT_FDCWD, a, 0)

// With the length of the suffix that follows the random part of the name.
#define OV_TEMPORARY_HOOKS(X)                                                                                 \
  X(mkstemp, 0) X(mkstemp64, 0) X(mkostemp, 0) X(mkostemp64, 0) X(mkstemps, b) X(mkstemps64, b)               \
  X(mkostemps, b) X(mkostemps64, b)

// With the operation and the descriptor.
#define OV_DESCRIPTOR_HOOKS(X)                                                                                \
  X(fstat, stat, a) X(fstat64, stat, a) X(__fxstat, stat, b) X(__fxstat64, stat, b) X(lseek, seek, a)         \
  X(lseek64, seek, a) X(fdatasync, sync, a) X(ftruncate, change, a) X(ftruncate64, change, a)                 \
  X(fallocate, change, a) X(fallocate64, change, a) X(posix_fallocate, change, a)                             \
  X(posix_fallocate64, change, a) X(fchmod, change, a) X(fchown, change, a) X(futimens, change, a)            \
  X(futimes, change, a) X(fstatfs, stat, a) X(fstatfs64, stat, a) X(fstatvfs, stat, a)                        \
  X(fstatvfs64, stat, a) X(syncfs, sync, a) X(sync_file_range, sync, a)

// With the operation, the folder that a relative path starts from, and the path. `link` is left out, since
// it is too likely to be the name of a library's own variable.
#define OV_PATH_HOOKS(X)                                                                                      \
  X(stat, stat, AT_FDCWD, a) X(stat64, stat, AT_FDCWD, a) X(lstat, stat, AT_FDCWD, a)                         \
  X(lstat64, stat, AT_FDCWD, a) X(access, stat, AT_FDCWD, a) X(__xstat, stat, AT_FDCWD, b)                    \
  X(__xstat64, stat, AT_FDCWD, b) X(__lxstat, stat, AT_FDCWD, b) X(__lxstat64, stat, AT_FDCWD, b)             \
  X(fstatat, stat, a, b) X(fstatat64, stat, a, b) X(statx, stat, a, b) X(faccessat, stat, a, b)               \
  X(__fxstatat, stat, b, c) X(__fxstatat64, stat, b, c) X(unlink, change, AT_FDCWD, a)                        \
  X(remove, change, AT_FDCWD, a) X(rename, change, AT_FDCWD, a) X(mkdir, change, AT_FDCWD, a)                 \
  X(rmdir, change, AT_FDCWD, a) X(truncate, change, AT_FDCWD, a) X(truncate64, change, AT_FDCWD, a)           \
  X(unlinkat, change, a, b) X(renameat, change, a, b) X(renameat2, change, a, b) X(mkdirat, change, a, b)     \
  X(linkat, change, c, d) X(symlink, change, AT_FDCWD, b)                                                     \
  X(symlinkat, change, b, c) X(readlinkat, stat, a, b) X(__readlink_chk, stat, AT_FDCWD, a)                   \
  X(__readlinkat_chk, stat, a, b) X(chmod, change, AT_FDCWD, a) X(fchmodat, change, a, b)                     \
  X(chown, change, AT_FDCWD, a) X(lchown, change, AT_FDCWD, a) X(fchownat, change, a, b)                      \
  X(utime, change, AT_FDCWD, a) X(utimes, change, AT_FDCWD, a) X(lutimes, change, AT_FDCWD, a)                \
  X(utimensat, change, a, b) X(statfs, stat, AT_FDCWD, a) X(statfs64, stat, AT_FDCWD, a)                      \
  X(statvfs, stat, AT_FDCWD, a) X(statvfs64, stat, AT_FDCWD, a)

// With the path, and the stream that they replace.
#define OV_STREAM_OPEN_HOOKS(X)                                                                               \
  X(fopen, a, nullptr) X(fopen64, a, nullptr) X(tmpfile, nullptr, nullptr) X(tmpfile64, nullptr, nullptr)     \
  X(freopen, a, c) X(freopen64, a, c)

#define OV_OTHER_FILE_HOOKS(X)                                                                                \
  X(close) X(dup2) X(dup3) X(close_range) X(closefrom) X(fcntl) X(fcntl64) X(aio_return) X(aio_return64)      \
  X(pclose) X(opendir) X(closedir) X(_IO_file_jumps) X(_IO_file_write) X(readlink) X(mkdtemp)

#define OV_FILE_HOOKS(X)                                                                                      \
  OV_TRANSFER_HOOKS(X) OV_COPY_HOOKS(X) OV_OPEN_HOOKS(X) OV_DESCRIPTOR_HOOKS(X) OV_PATH_HOOKS(X)              \
  OV_TEMPORARY_HOOKS(X) OV_STREAM_OPEN_HOOKS(X) OV_OTHER_FILE_HOOKS(X)

// Those with wrappers of their own, and what those wrappers call.
#define OV_OTHER_HOOKS(X)                                                                                     \
  X(malloc) X(calloc) X(aligned_alloc) X(posix_memalign)                                                      \
  X(fsync) X(fpathconf) X(sched_yield) X(putc) X(fputc) X(getc) X(fgetc) X(madvise)                           \
  X(poll) X(__poll_chk) X(ppoll) X(__ppoll_chk) X(pselect) X(epoll_wait) X(epoll_pwait) X(epoll_pwait2)       \
  X(semop) X(semtimedop) X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep)                     \
  X(pthread_mutex_lock) X(pthread_mutex_trylock)                                                              \
  X(pthread_rwlock_rdlock) X(pthread_rwlock_tryrdlock) X(pthread_rwlock_wrlock) X(pthread_rwlock_trywrlock)   \
  X(pthread_create) X(thrd_create) X(dlclose) X(_exit) X(_Fork) X(wait4) X(syscall)                           \
  X(execve) X(execv) X(execvp) X(execvpe) X(fexecve) X(execveat)                                              \
  X(sigaction) X(signal) X(sysv_signal) X(sigset) X(sigignore) X(sigaltstack) X(sigprocmask)                  \
  X(pthread_sigmask) X(sigtimedwait) X(sigsuspend) X(pthread_kill) X(pthread_sigqueue) X(signalfd)
// clang-format on

#define OV_ALL_HOOKS(X) OV_REPEATABLE_HOOKS(X) OV_BLOCKING_HOOKS(X) OV_FILE_HOOKS(X) OV_OTHER_HOOKS(X)

// Defines the exported function `name`. In C++ it is called wrap_name, which avoids libc's own declaration.
#define OV_WRAP(Result, name, ...)                                                      \
  extern "C" [[gnu::visibility("default")]] Result wrap_##name(__VA_ARGS__) asm(#name); \
  extern "C" Result wrap_##name(__VA_ARGS__)

// The function behind our `name`.
#define OV_NEXT(name) \
  reinterpret_cast<decltype(&wrap_##name)>(::ov::interposer::next(::ov::interposer::Hook::of_##name))

namespace ov::interposer {

enum class Hook {
#define OV_HOOK_NUMBER(name, ...) of_##name,
  OV_ALL_HOOKS(OV_HOOK_NUMBER) count
};

extern std::atomic<void*> next_functions[static_cast<int>(Hook::count)];

const char* name_of(Hook hook);
void* find_next(Hook hook);
// After this no wrapper calls the loader, which is not safe everywhere that they are called from.
void find_all_next();
// A lookup frees the text that dlerror has returned, which a library's constructor may be about to print.
void find_all_next_before_constructors();

// libc's way to report the result of a system call.
long with_errno(long result);

// Whether this thread is inside find_next.
bool is_looking_up_hook();

// Null until it has been looked up.
inline void* known_next(Hook hook) {
  return next_functions[static_cast<int>(hook)].load(std::memory_order_relaxed);
}

inline bool is_next_known(Hook hook) {
  return known_next(hook) != nullptr;
}

inline void* next(Hook hook) {
  void* const known = known_next(hook);
  return known != nullptr ? known : find_next(hook);
}

}  // namespace ov::interposer
