/* Pause and resume ovcollect's sampling, in all threads of the calling process.
 *
 * There is nothing to link. Each function makes a call that only the profiler gives a meaning to, so without
 * it the program runs as before. Both return 1 under the profiler and 0 otherwise. They don't nest. */
#ifndef OVCOLLECT_H
#define OVCOLLECT_H

#include <errno.h>
#include <unistd.h>

enum { OVCOLLECT_PAUSE = -20310, OVCOLLECT_RESUME = -20311 };

static __inline__ int ovcollect_request(int request) {
  const int saved = errno;
  const int heard = fsync(request) == 0;
  errno = saved;
  return heard;
}

static __inline__ int ovcollect_pause(void) {
  return ovcollect_request(OVCOLLECT_PAUSE);
}

static __inline__ int ovcollect_resume(void) {
  return ovcollect_request(OVCOLLECT_RESUME);
}

#endif
