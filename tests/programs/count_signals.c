// Echoes the number of each SIGINT, SIGTERM and SIGUSR1 that it gets, and ends at SIGPWR, which is delivered
// last.
#include <signal.h>
#include <stdio.h>

int main(void) {
  sigset_t set;
  sigemptyset(&set);
  sigaddset(&set, SIGINT);
  sigaddset(&set, SIGTERM);
  sigaddset(&set, SIGUSR1);
  sigaddset(&set, SIGPWR);
  sigprocmask(SIG_BLOCK, &set, NULL);
  setlinebuf(stdout);
  puts("ready");
  for (int number; sigwait(&set, &number) == 0 && number != SIGPWR;) printf("%d\n", number);
  return 0;
}
