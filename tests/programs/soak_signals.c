// soak_signals SECONDS: a child handles signals of its own and waits in every way, while its parent keeps
// stopping and continuing it. No signal may be lost, and no wait may end early without one.
#include "waits.h"

static atomic_int is_finished;
static atomic_long waits_done;

static void* wait_undisturbed(void* unused) {
  for (int wait = 0; !is_finished; wait = (wait + 1) % RESTARTED_WAITS, ++waits_done) {
    work(0.3);
    EXPECT(!is_interrupted(wait, 2));
  }
  return unused;
}

static _Thread_local volatile int was_woken;

static void wake_slowly(int signal) {
  use_cpu(0.3);
  was_woken = signal;
}

// Each of these waits must end at the next signal.
static void* wait_for_signals(void* unused) {
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGXCPU};
  event._sigev_un._tid = syscall(SYS_gettid);
  EXPECT(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  for (int wait = 0; !is_finished; wait = (wait + 1) % RESTARTED_WAITS, ++waits_done) {
    was_woken = 0;
    timer_settime(timer, 0, &(struct itimerspec){{0, 500000000}, {0, 2000000}}, NULL);
    EXPECT(is_interrupted(wait, 20000) && was_woken);
  }
  timer_delete(timer);
  return unused;
}

static void run_child(double seconds) {
  const int numbers[] = {SIGURG, SIGWINCH, SIGUSR1};
  for (int i = 0; i < 3; ++i) signal(numbers[i], note_signal);
  signal(SIGXCPU, wake_slowly);
  struct Receiver receiver = {0};
  start_receiver(&receiver);
  const pthread_t waiters[] = {start_thread(wait_undisturbed, NULL, 0),
                               start_thread(wait_for_signals, NULL, 0)};
  long sent = 0;
  for (const double end = wall_ms() + 1000 * seconds; wall_ms() < end; ++sent) {
    expect_arrival(&receiver, numbers[sent % 3], numbers[sent % 3] != SIGWINCH);
    work(0.05);
  }
  receiver.is_finished = is_finished = 1;
  for (int i = 0; i < 2; ++i) pthread_join(waiters[i], NULL);
  pthread_join(receiver.thread, NULL);
  EXPECT(sent > 0 && waits_done > 0);
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  const pid_t child = fork();
  if (child == 0) return run_child(atof(argv[1])), 0;
  int status = 0;
  while (kill(child, SIGSTOP) == 0 && waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status)) {
    kill(child, SIGCONT);
    usleep(700);
  }
  EXPECT(status == 0);
  puts("done");
  return 0;
}
