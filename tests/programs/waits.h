// Every way to wait that a signal handler ends with EINTR, and a check that no signal between threads is
// lost.
#pragma once

#include "hazard.h"

#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <threads.h>

// Linux restarts the first kinds unseen when the process is stopped and continued.
enum Wait {
  BY_POLL,
  BY_PPOLL,
  BY_SELECT,
  BY_PSELECT,
  BY_USLEEP,
  BY_NANOSLEEP,
  BY_CLOCK_NANOSLEEP,
  BY_THRD_SLEEP,
  BY_SEMAPHORE,
  RESTARTED_WAITS,
  BY_EPOLL = RESTARTED_WAITS,
  BY_SIGTIMEDWAIT,
  BY_SOCKET,
  TIMED_WAITS,
  BY_SLEEP = TIMED_WAITS,
  BY_PAUSE,
  BY_SIGSUSPEND,
  ALL_WAITS
};

// Waits for nothing, for `ms` if the call has a timeout. Returns whether it was interrupted.
static inline int is_interrupted(int wait, int ms) {
  const struct timespec span = {ms / 1000, ms % 1000 * 1000000L};
  struct timeval brief = {ms / 1000, ms % 1000 * 1000L};
  struct timespec deadline;
  sigset_t mask, nothing;
  sem_t never;
  int ends[2] = {-1, -1};
  pthread_sigmask(SIG_BLOCK, NULL, &mask);
  sigemptyset(&nothing);
  const double start = wall_ms();
  errno = 0;
  if (wait == BY_POLL) poll(NULL, 0, ms);
  if (wait == BY_PPOLL) ppoll(NULL, 0, &span, &mask);
  if (wait == BY_SELECT) select(0, NULL, NULL, NULL, &brief);
  if (wait == BY_PSELECT) pselect(0, NULL, NULL, NULL, &span, &mask);
  if (wait == BY_USLEEP) usleep(ms * 1000);
  if (wait == BY_NANOSLEEP) nanosleep(&span, NULL);
  if (wait == BY_CLOCK_NANOSLEEP) errno = clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL);
  if (wait == BY_THRD_SLEEP) errno = thrd_sleep(&span, NULL) == -1 ? EINTR : 0;
  if (wait == BY_SEMAPHORE) {
    clock_gettime(CLOCK_REALTIME, &deadline);
    const long nanoseconds = deadline.tv_nsec + span.tv_nsec;
    deadline.tv_sec += span.tv_sec + nanoseconds / 1000000000;
    deadline.tv_nsec = nanoseconds % 1000000000;
    sem_init(&never, 0, 0);
    sem_timedwait(&never, &deadline);
  }
  if (wait == BY_EPOLL && epoll_wait(ends[0] = epoll_create1(0), &(struct epoll_event){0}, 1, ms) == 0)
    errno = 0;
  if (wait == BY_SIGTIMEDWAIT) sigtimedwait(&nothing, NULL, &span);
  if (wait == BY_SOCKET) {
    EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof brief);
    recv(ends[0], &deadline, 1, 0);
  }
  if (wait == BY_SLEEP) errno = sleep(ms / 1000) > 0 ? EINTR : 0;
  if (wait == BY_PAUSE) pause();
  if (wait == BY_SIGSUSPEND) sigsuspend(&mask);
  const int was_interrupted = errno == EINTR;
  // A socket's timeout is counted in ticks.
  EXPECT(was_interrupted || wall_ms() - start > ms - (wait == BY_SOCKET ? 10 : 0.1));
  for (int i = 0; i < 2 && ends[i] >= 0; ++i) close(ends[i]);
  return was_interrupted;
}

// A thread that computes, and counts the signals that it handles.
struct Receiver {
  pthread_t thread;
  atomic_int tid, received, is_finished;
  atomic_long turns;
};
static _Thread_local struct Receiver* this_receiver;

static inline void note_signal(int signal) {
  if (this_receiver != NULL && signal > 0) ++this_receiver->received;
}

static inline void* run_receiver(void* self) {
  this_receiver = self;
  this_receiver->tid = syscall(SYS_gettid);
  while (!this_receiver->is_finished) ++this_receiver->turns;
  return NULL;
}

static inline void start_receiver(struct Receiver* receiver) {
  receiver->thread = start_thread(run_receiver, receiver, 0);
  while (receiver->tid == 0) usleep(100);
}

// Sends one signal, through libc or past it, and expects that it arrives exactly once.
static inline void expect_arrival(struct Receiver* receiver, int signal, int past_libc) {
  const int before = receiver->received;
  EXPECT((past_libc ? syscall(SYS_tgkill, getpid(), receiver->tid, signal)
                    : pthread_kill(receiver->thread, signal)) == 0);
  const long from = receiver->turns;
  for (int spins = 0; receiver->received == before && receiver->turns - from < 20000000;) {
    if (++spins > 20000) usleep(50);
  }
  EXPECT(receiver->received == before + 1);
}
