#include "wander.h"

void work(int microseconds) {
  wander(4, CLOCK_THREAD_CPUTIME_ID, microseconds * 1000);
}
