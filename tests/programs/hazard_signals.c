#include "hazard.h"

#include <fcntl.h>
#include <poll.h>
#include <semaphore.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/time.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

static sigset_t all, none;
static volatile int counts[NSIG];

static void count(int signal) {
  ++counts[signal];
}

static int can_catch(int signal) {
  return signal != SIGKILL && signal != SIGSTOP && (signal < 32 || signal >= SIGRTMIN);
}

static int is_blocked(int signal) {
  sigset_t mask;
  sigprocmask(SIG_BLOCK, NULL, &mask);
  return sigismember(&mask, signal);
}

static sem_t turn;
static volatile int finished;

static void* post_often(void* unused) {
  while (!finished) {
    usleep(300);
    sem_post(&turn);
  }
  return unused;
}

static void interruptions(void) {
  static char buffer[4 << 20];
  const int zeros = open("/dev/zero", O_RDONLY), epoll = epoll_create1(0);
  const struct timespec brief = {0, 20000};
  struct epoll_event event;
  sem_init(&turn, 0, 0);
  const pthread_t poster = start_thread(post_often, NULL, 0);
  for (int i = 0; i < 100; ++i) {
    use_cpu(0.2);
    EXPECT(read(zeros, buffer, sizeof buffer) == sizeof buffer);
    EXPECT(poll(NULL, 0, i % 2) == 0 && epoll_wait(epoll, &event, 1, i % 2) == 0);
    EXPECT(nanosleep(&brief, NULL) == 0);
    while (sem_trywait(&turn) == 0) continue;
    EXPECT(sem_wait(&turn) == 0);
    sigprocmask(SIG_SETMASK, &all, NULL);
    use_cpu(0.5);
    EXPECT(ppoll(NULL, 0, &brief, &none) == 0 && pselect(0, NULL, NULL, NULL, &brief, &none) == 0);
    sigprocmask(SIG_SETMASK, &none, NULL);
  }
  finished = 1;
  pthread_join(poster, NULL);
  work(150);
}

static void* wait_for_any(void* unused) {
  EXPECT(is_blocked(SIGURG) && is_blocked(SIGTRAP));
  work(30);
  for (int signal = 0; signal != SIGUSR1; ++counts[signal]) EXPECT(sigwait(&all, &signal) == 0);
  return unused;
}

static void every_signal(void) {
  EXPECT(signal(SIGURG, SIG_DFL) == SIG_DFL && signal(SIGTRAP, SIG_DFL) == SIG_DFL);
  for (int s = 1; s < NSIG; ++s) EXPECT(!can_catch(s) || signal(s, count) != SIG_ERR);
  work(30);
  for (int s = 1; s < NSIG; ++s) EXPECT(!can_catch(s) || (raise(s) == 0 && counts[s] == 1));
  for (int s = 1; s < NSIG; ++s) EXPECT(!can_catch(s) || sysv_signal(s, SIG_IGN) == count);
  work(30);
  raise(SIGTRAP);
  for (int s = 1; s < NSIG; ++s) EXPECT(!can_catch(s) || sigset(s, SIG_DFL) == SIG_IGN);
  work(30);

  sigset_t pending;
  sigprocmask(SIG_SETMASK, &all, NULL);
  work(30);
  sigpending(&pending);
  EXPECT(sigisemptyset(&pending));
  struct signalfd_siginfo info;
  EXPECT(read(signalfd(-1, &all, SFD_NONBLOCK), &info, sizeof info) == -1);

  const pthread_t waiter = start_thread(wait_for_any, NULL, 0);
  const int sent[] = {SIGURG, SIGTRAP, SIGPROF, SIGUSR1};
  for (int i = 0; i < 4; ++i) {
    kill(getpid(), sent[i]);
    while (counts[sent[i]] < 2) usleep(1000);
  }
  pthread_join(waiter, NULL);
  sigprocmask(SIG_SETMASK, &none, NULL);
  work(30);
  int total = 0, expected = 4;
  for (int s = 1; s < NSIG; ++s) total += counts[s], expected += can_catch(s);
  EXPECT(total == expected);
}

FRAME static void work_in_handler(int signal) {
  work(50);
  ++counts[signal];
}

static void* urge(void* thread) {
  while (!finished) {
    pthread_kill(*(pthread_t*)thread, SIGURG);
    usleep(1000);
  }
  return NULL;
}

static void own_signals(void) {
  signal(SIGPROF, count);
  setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
  work(100);
  setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
  EXPECT(counts[SIGPROF] >= 2 && counts[SIGPROF] <= 30);

  signal(SIGUSR2, work_in_handler);
  raise(SIGUSR2);

  signal(SIGTRAP, count);
  sigprocmask(SIG_BLOCK, &all, NULL);
  raise(SIGTRAP);
  EXPECT(counts[SIGTRAP] == 0);
  sigprocmask(SIG_UNBLOCK, &all, NULL);
  EXPECT(counts[SIGTRAP] == 1);
#if defined(__x86_64__)
  for (int i = 0; i < 1000; ++i) asm volatile("int3");
  EXPECT(counts[SIGTRAP] == 1001);
#endif

  // Without SA_RESTART, the signal ends a read.
  int ends[2];
  pthread_t self = pthread_self();
  EXPECT(pipe(ends) == 0 && sigaction(SIGURG, &(struct sigaction){.sa_handler = count}, NULL) == 0);
  const pthread_t urger = start_thread(urge, &self, 0);
  EXPECT(read(ends[0], ends + 1, 1) == -1 && errno == EINTR);
  finished = 1;
  pthread_join(urger, NULL);
}

// The mask comes back by ways that call no function of the sigprocmask family.
static void restored_masks(void) {
  static sigjmp_buf landing;
  signal(SIGURG, count);
  if (sigsetjmp(landing, 1) == 0) {
    sigprocmask(SIG_SETMASK, &all, NULL);
    siglongjmp(landing, 1);
  }
  EXPECT(!is_blocked(SIGURG) && raise(SIGURG) == 0 && counts[SIGURG] == 1);
  sigprocmask(SIG_BLOCK, &all, NULL);
  sigsetmask(0);
  EXPECT(!is_blocked(SIGTRAP) && raise(SIGURG) == 0 && counts[SIGURG] == 2);
  work(150);
}

#define EXPECT_15_MS(call)            \
  do {                                \
    const double start = wall_ms();   \
    EXPECT(call);                     \
    EXPECT(wall_ms() - start > 14.9); \
  } while (0)

static void* wait_in_every_way(void* unused) {
  const struct timespec span = {0, 15000000};
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  pthread_sigmask(SIG_UNBLOCK, &child, NULL);
  work(150);
  for (int round = 0; round < 2; ++round) {
    EXPECT_15_MS(usleep(15000) == 0);
    EXPECT_15_MS(nanosleep(&span, NULL) == 0);
    EXPECT_15_MS(clock_nanosleep(CLOCK_MONOTONIC, 0, &span, NULL) == 0);
    EXPECT_15_MS(poll(NULL, 0, 15) == 0);
    EXPECT_15_MS(ppoll(NULL, 0, &span, NULL) == 0);
    EXPECT_15_MS(select(0, NULL, NULL, NULL, &(struct timeval){0, 15000}) == 0);
    EXPECT_15_MS(pselect(0, NULL, NULL, NULL, &span, NULL) == 0);
  }
  finished = 1;
  return unused;
}

// An ignored signal that one thread blocks wakes another, whose call the kernel then quietly restarts.
static void quiet_restarts(void) {
  sigprocmask(SIG_SETMASK, &all, NULL);
  const pthread_t waiter = start_thread(wait_in_every_way, NULL, 0);
  while (!finished) kill(getpid(), SIGCHLD), usleep(10);
  pthread_join(waiter, NULL);

  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGALRM, count);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 5000}, {0, 5000}}, NULL);
  EXPECT(sleep(30) > 0 && poll(NULL, 0, -1) == -1 && pause() == -1 && errno == EINTR);
  alarm(0);
}

static void* work_briefly(void* unused) {
  work(25);
  return unused;
}

// Under `ulimit -i 32`.
static void full_queue(void) {
  work(50);
  sigprocmask(SIG_SETMASK, &all, NULL);
  int queued = 0;
  while (sigqueue(getpid(), SIGRTMIN, (union sigval){0}) == 0) ++queued;
  EXPECT(errno == EAGAIN && queued >= 16 && queued <= 32);
  work(100);
  while (sigtimedwait(&all, NULL, &(struct timespec){0}) == SIGRTMIN) --queued;
  EXPECT(errno == EAGAIN && queued == 0);
}

static pthread_barrier_t gate;

static void* wait_at_gate(void* unused) {
  pthread_barrier_wait(&gate);
  pthread_barrier_wait(&gate);
  return unused;
}

// Under `ulimit -i 32`.
static void timer_quota(void) {
  pthread_join(start_thread(work_briefly, NULL, 0), NULL);
  pthread_t threads[40];
  pthread_barrier_init(&gate, NULL, 41);
  for (int i = 0; i < 40; ++i) threads[i] = start_thread(wait_at_gate, NULL, 0);
  pthread_barrier_wait(&gate);
  timer_t timer;
  for (int i = 0; i < 16; ++i) EXPECT(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
  work(125);
  pthread_barrier_wait(&gate);
  for (int i = 0; i < 40; ++i) pthread_join(threads[i], NULL);
}

static void exec_blocked(void) {
  signal(SIGURG, SIG_IGN);
  sigprocmask(SIG_SETMASK, &all, NULL);
  work(150);
  EXPECT(execl("/no/such/program", "none", NULL) == -1 && errno == ENOENT);
  work(150);
  // Out of the profiler's sight too, as a runtime that makes its own system calls would.
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, 8);
  use_cpu(10);
  execle("/proc/self/exe", "hazard_signals", "after_exec", NULL, (char*[]){NULL});
}

static void after_exec(void) {
  EXPECT(is_blocked(SIGURG) && is_blocked(SIGTRAP) && signal(SIGURG, count) == SIG_IGN);
  sigprocmask(SIG_SETMASK, &none, NULL);
  use_cpu(10);
  EXPECT(counts[SIGURG] == 0);
}

int main(int argc, char** argv) {
  sigfillset(&all);
  SCENARIO(interruptions);
  SCENARIO(every_signal);
  SCENARIO(own_signals);
  SCENARIO(restored_masks);
  SCENARIO(quiet_restarts);
  SCENARIO(full_queue);
  SCENARIO(timer_quota);
  SCENARIO(exec_blocked);
  SCENARIO(after_exec);
  return 2;
}
