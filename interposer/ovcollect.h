/* Optional calls for a program that ovcollect profiles.
 *
 * There is nothing to link. Each function makes a call of libc's that only the profiler gives a meaning to,
 * so without it the program runs as before. */
#ifndef OVCOLLECT_H
#define OVCOLLECT_H

#include <errno.h>
#include <unistd.h>

enum {
  OVCOLLECT_PAUSE = -20310,
  OVCOLLECT_RESUME = -20311,
  OVCOLLECT_FIND_BEGIN = -20312,
  OVCOLLECT_FIND_END = -20313
};

static __inline__ int ovcollect_request(int request) {
  const int saved = errno;
  const int heard = fsync(request) == 0;
  errno = saved;
  return heard;
}

/* Pause and resume sampling, in all threads of the calling process. Both return 1 under the profiler and 0
 * otherwise. They don't nest. */
static __inline__ int ovcollect_pause(void) {
  return ovcollect_request(OVCOLLECT_PAUSE);
}

static __inline__ int ovcollect_resume(void) {
  return ovcollect_request(OVCOLLECT_RESUME);
}

/* `known` keeps the answer to the request: the address of the profiler's function, or -1 without it. */
static __inline__ void ovcollect_mark(int request, long* known, const char* name) {
  long address = __atomic_load_n(known, __ATOMIC_RELAXED);
  void (*function)(const char*, size_t);
  if (address == -1) return;
  if (address == 0) {
    const int saved = errno;
    address = fpathconf(request, _PC_PIPE_BUF);
    __atomic_store_n(known, address, __ATOMIC_RELAXED);
    errno = saved;
    if (address == -1) return;
  }
  __builtin_memcpy(&function, &address, sizeof function);
  function(name, name ? __builtin_strlen(name) : 0);
}

/* Begin and end a named region of the calling thread, which includes the OpenMP teams that it starts. Regions
 * nest. The name is copied, so its buffer may be used again. A null name ends the innermost region. */
static __inline__ void ovcollect_begin(const char* name) {
  static long known;
  ovcollect_mark(OVCOLLECT_FIND_BEGIN, &known, name);
}

static __inline__ void ovcollect_end(const char* name) {
  static long known;
  ovcollect_mark(OVCOLLECT_FIND_END, &known, name);
}

#endif
