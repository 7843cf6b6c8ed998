// soak SECONDS: threads, the loader, signals and fork, all at once.
#include "hazard_plugins.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>

static volatile int finished;
static pthread_t victim;

// A child of fork may use neither the loader nor rand(), whose locks another thread may have held.
static void forks(void) {
  const int choice = rand();
  pid_t child = fork();
  if (child == 0) {
    work(choice % 8);
    _exit(choice / 8 % 2 ? 0 : execlp("true", "true", NULL));
  }
  expect_success(child);
  if ((child = vfork()) == 0) _exit(execlp("true", "true", NULL));
  expect_success(child);
  EXPECT(posix_spawnp(&child, "true", NULL, NULL, (char*[]){"true", NULL}, environ) == 0);
  expect_success(child);
  work(5);
}

static void loads(void) {
  churn(20);
}

static void* brief_life(void* unused) {
  churn(rand() % 8);
  return unused;
}

static void threads(void) {
  const pthread_t pair[] = {start_thread(brief_life, NULL, 0), start_thread(brief_life, NULL, 1 << 16)};
  pthread_join(pair[0], NULL);
  pthread_join(pair[1], NULL);
}

static void masks(void) {
  sigset_t all, old;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &old);
  work(1);
  EXPECT(ppoll(NULL, 0, &(struct timespec){0, 1000}, &old) == 0);
  pthread_sigmask(SIG_SETMASK, &old, NULL);
}

static void on_signal(int signal) {
  for (volatile int i = 0; i < 2000 * signal; ++i) continue;
}

static void signals(void) {
  const int numbers[] = {SIGUSR1, SIGURG, SIGWINCH, SIGPROF};
  for (int i = 0; i < 4; ++i) {
    const struct sigaction action = {.sa_handler = on_signal,
                                     .sa_flags = SA_RESTART | (rand() % 2 ? SA_ONSTACK : 0)};
    EXPECT(sigaction(numbers[i], &action, NULL) == 0 && pthread_kill(victim, numbers[i]) == 0);
    work(0.5);
  }
}

static void* repeat(void* step) {
  while (!finished) ((void (*)(void))step)();
  return NULL;
}

int main(int argc, char** argv) {
  victim = start_thread(repeat, loads, 0);
  void (*const steps[])(void) = {forks, loads, threads, masks, signals};
  pthread_t others[5];
  for (int i = 0; i < 5; ++i) others[i] = start_thread(repeat, steps[i], 0);
  EXPECT(argc == 2 && poll(NULL, 0, atof(argv[1]) * 1000) == 0);
  finished = 1;
  for (int i = 0; i < 5; ++i) pthread_join(others[i], NULL);
  pthread_join(victim, NULL);
  puts("done");
  return 0;
}
