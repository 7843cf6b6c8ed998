// The time of wrapped calls that don't block.
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "timing.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t semaphore;
static FILE* stream;
static int zeros;

static void lock(void) {
  pthread_mutex_lock(&mutex);
  pthread_mutex_unlock(&mutex);
}

static void take_semaphore(void) {
  sem_post(&semaphore);
  sem_wait(&semaphore);
}

static void write_stream(void) {
  fwrite("12345678", 8, 1, stream);
}

static void put_character(void) {
  fputc('x', stream);
}

static void read_byte(void) {
  char byte;
  if (read(zeros, &byte, 1) != 1) abort();
}

static void poll_nothing(void) {
  poll(NULL, 0, 0);
}

int main(void) {
  sem_init(&semaphore, 0, 0);
  stream = fopen("/dev/null", "w");
  zeros = open("/dev/zero", O_RDONLY);
  outlast_start_up();
  time_steps("pthread_mutex_lock", lock, 1000);
  time_steps("sem_wait", take_semaphore, 1000);
  time_steps("fwrite", write_stream, 1000);
  time_steps("fputc", put_character, 1000);
  time_steps("read", read_byte, 300);
  time_steps("poll", poll_nothing, 300);
  return 0;
}
