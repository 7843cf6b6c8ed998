// Wrappers that only watch for blocking. Those of stdio see the wait for a stream's lock, and serve where
// io/streams.h can't.
#include "interposer/blocking_calls.h"

#include <pthread.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>

#include "interposer/hooks.h"
#include "interposer/io/counted_calls.h"
#include "interposer/ovcollect.h"
#include "interposer/process.h"
#include "interposer/signals/waits.h"

namespace ov::interposer {
namespace {

using AnyCall = long(long, long, long, long, long, long);

// Inlined, since each return that follows a system call is mispredicted.
[[gnu::always_inline]] inline long call_hook(long a, long b, long c, long d, long e, long f, Hook hook) {
  return call_blocking(reinterpret_cast<AnyCall*>(next(hook)), a, b, c, d, e, f);
}

// A lock that is free needs no watching.
int take_lock(Hook try_hook, Hook hook, void* lock) {
  using Locker = int(void*);
  const int result = reinterpret_cast<Locker*>(next(try_hook))(lock);
  return result == EBUSY ? call_blocking(reinterpret_cast<Locker*>(next(hook)), lock) : result;
}

// Nor does a character that only touches the stream's buffer.
int put_character(int (*put)(int, FILE*), int character, FILE* stream) {
  return stream->_IO_write_ptr < stream->_IO_write_end ? put(character, stream)
                                                       : call_blocking(put, character, stream);
}

int get_character(int (*get)(FILE*), FILE* stream) {
  return stream->_IO_read_ptr < stream->_IO_read_end ? get(stream) : call_blocking(get, stream);
}

}  // namespace

#define OV_WRAP_BLOCKING(name)                                          \
  OV_WRAP(long, name, long a, long b, long c, long d, long e, long f) { \
    return call_hook(a, b, c, d, e, f, Hook::of_##name);                \
  }
OV_BLOCKING_HOOKS(OV_WRAP_BLOCKING)

#define OV_WRAP_REPEATABLE(name)                                                    \
  OV_WRAP(long, name, long a, long b, long c, long d, long e, long f) {             \
    return call_past_samples(AfterStop::restarts, OV_NEXT(name), a, b, c, d, e, f); \
  }
OV_REPEATABLE_HOOKS(OV_WRAP_REPEATABLE)

OV_WRAP(int, pthread_mutex_lock, pthread_mutex_t* lock) {
  // glibc's trylock leaves a robust mutex locked when it finds that it is not recoverable.
  constexpr int robust_kind = 16;
  if ((lock->__data.__kind & robust_kind) != 0) [[unlikely]]
    return static_cast<int>(
        call_hook(reinterpret_cast<long>(lock), 0, 0, 0, 0, 0, Hook::of_pthread_mutex_lock));
  return take_lock(Hook::of_pthread_mutex_trylock, Hook::of_pthread_mutex_lock, lock);
}

OV_WRAP(int, pthread_rwlock_rdlock, void* lock) {
  return take_lock(Hook::of_pthread_rwlock_tryrdlock, Hook::of_pthread_rwlock_rdlock, lock);
}

OV_WRAP(int, pthread_rwlock_wrlock, void* lock) {
  return take_lock(Hook::of_pthread_rwlock_trywrlock, Hook::of_pthread_rwlock_wrlock, lock);
}

// This is how MPI waits on a host with more ranks than CPUs.
OV_WRAP(int, sched_yield, void) {
  const sampler::BlockingCall call;
  const int result = OV_NEXT(sched_yield)();
  call.returned(next(Hook::of_sched_yield), true);
  return result;
}

OV_WRAP(int, putc, int character, FILE* stream) {
  return put_character(OV_NEXT(putc), character, stream);
}

OV_WRAP(int, fputc, int character, FILE* stream) {
  return put_character(OV_NEXT(fputc), character, stream);
}

OV_WRAP(int, getc, FILE* stream) {
  return get_character(OV_NEXT(getc), stream);
}

OV_WRAP(int, fgetc, FILE* stream) {
  return get_character(OV_NEXT(fgetc), stream);
}

// The body of a variadic function, which hands its arguments after `format` to the hook's va_list form.
#define OV_WITH_LIST(hook, ...)                                                                         \
  va_list list;                                                                                         \
  va_start(list, format);                                                                               \
  const int result = [&]<class... Arguments>(Arguments... arguments) {                                  \
    return call_blocking(reinterpret_cast<int (*)(Arguments...)>(next(Hook::of_##hook)), arguments...); \
  }(__VA_ARGS__, format, list);                                                                         \
  va_end(list);                                                                                         \
  return result

OV_WRAP(int, printf, const char* format, ...) {
  OV_WITH_LIST(vfprintf, stdout);
}

OV_WRAP(int, fprintf, FILE* stream, const char* format, ...) {
  OV_WITH_LIST(vfprintf, stream);
}

OV_WRAP(int, __printf_chk, int level, const char* format, ...) {
  OV_WITH_LIST(__vfprintf_chk, stdout, level);
}

OV_WRAP(int, __fprintf_chk, FILE* stream, int level, const char* format, ...) {
  OV_WITH_LIST(__vfprintf_chk, stream, level);
}

OV_WRAP(int, __isoc99_fscanf, FILE* stream, const char* format, ...) {
  OV_WITH_LIST(__isoc99_vfscanf, stream);
}

// ovcollect.h sends its requests as descriptors that can't exist.
OV_WRAP(int, fsync, int descriptor) {
  if (descriptor != OVCOLLECT_PAUSE && descriptor != OVCOLLECT_RESUME) {
    return io::count_on_descriptor(io::Operation::sync, descriptor, next(Hook::of_fsync),
                                   [&]() OV_INLINE { return call_blocking(OV_NEXT(fsync), descriptor); });
  }
  set_paused(descriptor == OVCOLLECT_PAUSE);
  return 0;
}

}  // namespace ov::interposer
