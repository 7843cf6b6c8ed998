// A program's own signals all arrive, and its calls fail with EINTR exactly when they would without a
// profiler.
#include "waits.h"

#include <dlfcn.h>

// libc's sigaction under the name that no preloaded library stands in for.
int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);

static volatile int handled;

// Long enough to be sampled, as one that writes a checkpoint is.
static void slow_handler(int signal) {
  use_cpu(3);
  handled = signal;
}

static void interrupt_each_wait(int signal, int (*install)(int, const struct sigaction*, struct sigaction*)) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  for (int wait = 0; wait < ALL_WAITS; ++wait) {
    handled = 0;
    const struct sigaction action = {.sa_handler = slow_handler};
    EXPECT(install(signal, &action, NULL) == 0);
    // It repeats, since on a busy machine the first can come before the wait.
    timer_settime(timer, 0, &(struct itimerspec){{0, 50000000}, {0, 2000000}}, NULL);
    EXPECT(is_interrupted(wait, 40000) && handled == signal);
    timer_settime(timer, 0, &(struct itimerspec){0}, NULL);
  }
}

static void handlers_end_waits(void) {
  work(150);
  interrupt_each_wait(SIGXCPU, sigaction);
  interrupt_each_wait(SIGURG, sigaction);
  interrupt_each_wait(SIGWINCH, sigaction);
  interrupt_each_wait(SIGQUIT, __sigaction);
}

// The parent stops and continues a child, which has a handler for a signal that never comes.
static void stop_and_continue(void) {
  work(150);
  signal(SIGINT, slow_handler);
  const pid_t child = fork();
  if (child == 0) {
    for (int round = 0; round < 3; ++round) {
      for (int wait = 0; wait < RESTARTED_WAITS; ++wait) EXPECT(!is_interrupted(wait, 20));
    }
    while (!is_interrupted(BY_EPOLL, 1000)) continue;
    _exit(0);
  }
  int status = 0;
  while (kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
    kill(child, SIGCONT);
    usleep(20);
  }
  EXPECT(status == 0);
}

static void expect_no_interruption_by(int signal) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal};
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  for (int wait = 0; wait < TIMED_WAITS; ++wait) {
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 2000000}}, NULL);
    EXPECT(!is_interrupted(wait, 6));
  }
  timer_delete(timer);
}

// As when a terminal is resized.
static void ignored_signals(void) {
  signal(SIGINT, slow_handler);
  work(75);
  expect_no_interruption_by(SIGURG);
  signal(SIGURG, slow_handler);
  work(75);
  expect_no_interruption_by(SIGWINCH);
}

static void exchange_signals(int signal, int past_libc) {
  struct Receiver receiver = {0};
  start_receiver(&receiver);
  for (const double end = wall_ms() + 250; wall_ms() < end;) expect_arrival(&receiver, signal, past_libc);
  receiver.is_finished = 1;
  pthread_join(receiver.thread, NULL);
}

static void signals_between_threads(void) {
  work(75);
  signal(SIGURG, note_signal);
  exchange_signals(SIGURG, 1);
  signal(SIGWINCH, note_signal);
  exchange_signals(SIGWINCH, 0);
  work(75);
}

// The signal stays pending until it is taken, and the work meanwhile is still sampled.
static void blocked_signal(void) {
  sigset_t urgent;
  sigemptyset(&urgent);
  sigaddset(&urgent, SIGURG);
  work(50);
  sigprocmask(SIG_BLOCK, &urgent, NULL);
  kill(getpid(), SIGURG);
  work(100);
  EXPECT(sigtimedwait(&urgent, NULL, &(struct timespec){0}) == SIGURG);
  EXPECT(sigtimedwait(&urgent, NULL, &(struct timespec){0}) == -1);
}

static sigset_t mask_in_handler;

static void note_mask(int signal) {
  sigprocmask(SIG_BLOCK, NULL, &mask_in_handler);
  handled = signal;
}

// The classic way to wait for a signal. A wakeup that is lost hangs the program. The timer's delay varies, so
// that some signals come just before the wait begins.
static void suspend_for(int number) {
  sigset_t outside, inside;
  sigemptyset(&outside);
  sigaddset(&outside, number);
  sigaddset(&outside, SIGUSR1);
  sigemptyset(&inside);
  sigaddset(&inside, SIGUSR2);
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  signal(number, note_mask);
  sigprocmask(SIG_SETMASK, &outside, NULL);
  for (int round = 0; round < 4000; ++round) {
    handled = 0;
    timer_settime(timer, 0, &(struct itimerspec){.it_value = {0, 1 + round * 5}}, NULL);
    while (!handled) sigsuspend(&inside);
    EXPECT(sigismember(&mask_in_handler, SIGUSR2) && !sigismember(&mask_in_handler, SIGUSR1));
  }
}

static void suspended(void) {
  work(150);
  suspend_for(SIGURG);
  suspend_for(SIGWINCH);
}

static struct sigaction under_plugin, under_program;
static int calls[3];

static void first_handler(int signal) {
  calls[0] += signal == SIGUSR1;
}

static void plugins_handler(int signal) {
  ++calls[1];
  under_plugin.sa_handler(signal);
}

static void last_handler(int signal) {
  ++calls[2];
  under_program.sa_handler(signal);
}

// Each handler calls the one that it replaced. The middle one is installed past libc.
static void chained_handlers(void) {
  signal(SIGUSR1, first_handler);
  EXPECT(signal(SIGUSR1, first_handler) == first_handler);
  __sigaction(SIGUSR1, &(struct sigaction){.sa_handler = plugins_handler}, &under_plugin);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = last_handler}, &under_program);
  raise(SIGUSR1);
  EXPECT(calls[0] == 1 && calls[1] == 1 && calls[2] == 1);
  work(150);
}

FRAME static void work_unsampled(double ms) {
  use_cpu(ms);
}

// As a plugin does that was loaded with RTLD_DEEPBIND.
static void reset_past_libc(void) {
  work(150);
  for (int signal = 1; signal < 32; ++signal) __sigaction(signal, &(struct sigaction){0}, NULL);
  work_unsampled(150);
}

// The profiler's is the process's only timer, so its id is 0.
static const char* timer_state(void) {
  struct itimerspec setting;
  const int exists = syscall(SYS_timer_gettime, 0, &setting) == 0;
  return !exists ? "none" : setting.it_value.tv_sec + setting.it_value.tv_nsec > 0 ? "armed" : "off";
}

static void print_timer(void) {
  work(150);
  // A period that happens to end in the kernel rightly arms the timer for a while.
  const char* state = timer_state();
  for (int i = 0; i < 100 && strcmp(state, "armed") == 0; ++i) use_cpu(50), state = timer_state();
  puts(state);
}

static void computing(void) {
  work(1500);
}

int main(int argc, char** argv) {
  SCENARIO(handlers_end_waits);
  SCENARIO(stop_and_continue);
  SCENARIO(ignored_signals);
  SCENARIO(signals_between_threads);
  SCENARIO(blocked_signal);
  SCENARIO(suspended);
  SCENARIO(chained_handlers);
  SCENARIO(reset_past_libc);
  SCENARIO(print_timer);
  SCENARIO(computing);
  return 2;
}
