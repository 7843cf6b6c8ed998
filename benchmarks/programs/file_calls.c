// Prints the nanoseconds that calls on a file take in libc itself, and what a preloaded tool adds to them.
// Short batches of the two alternate, so that a change in the machine's speed affects both alike.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "timing.h"

struct Calls {
  ssize_t (*pwrite)(int, const void*, size_t, off_t);
  int (*open)(const char*, int, ...);
  int (*close)(int);
  int (*stat)(const char*, struct stat*);
};

static const char path[] = "file_calls.dat";
static int file;

static void write_at(const struct Calls* calls) {
  if (calls->pwrite(file, path, 8, 0) != 8) exit(1);
}

static void open_and_close(const struct Calls* calls) {
  if (calls->close(calls->open(path, O_RDONLY)) != 0) exit(1);
}

// More names than any tool keeps at hand.
static char names[4000][32];

static void open_and_close_another(const struct Calls* calls) {
  static size_t count;
  if (calls->close(calls->open(names[count++ % (sizeof names / sizeof *names)], O_RDONLY)) != 0) exit(1);
}

static void look_up(const struct Calls* calls) {
  struct stat status;
  if (calls->stat(path, &status) != 0) exit(1);
}

static struct Calls calls_in(void* library) {
  return (struct Calls){dlsym(library, "pwrite"), dlsym(library, "open"), dlsym(library, "close"),
                        dlsym(library, "stat")};
}

static void compare(const char* name, void (*step)(const struct Calls*)) {
  enum { batches = 201, batch = 100 };
  const struct Calls ways[] = {calls_in(dlopen("libc.so.6", RTLD_NOW)), calls_in(dlopen(NULL, RTLD_NOW))};
  uint64_t times[2][batches];
  for (int i = 0; i < 2 * batches; ++i) {
    const uint64_t start = now();
    for (int j = 0; j < batch; ++j) step(&ways[i % 2]);
    times[i % 2][i / 2] = now() - start;
  }
  for (int way = 0; way < 2; ++way) qsort(times[way], batches, sizeof **times, compare_times);
  const double bare = (double)times[0][batches / 2] / batch;
  printf("%s %.1f %.1f\n", name, bare, (double)times[1][batches / 2] / batch - bare);
}

int main(void) {
  file = open(path, O_WRONLY | O_CREAT, 0644);
  usleep(700000);  // On a busy host, the collector needs longer than outlast_start_up allows.
  outlast_start_up();
  compare("pwrite", write_at);
  compare("open+close", open_and_close);
  compare("stat", look_up);
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    sprintf(names[i], "file_calls.%zu", i);
    if (link(path, names[i]) != 0) exit(1);
  }
  compare("open+close*", open_and_close_another);
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) unlink(names[i]);
  return unlink(path);
}
