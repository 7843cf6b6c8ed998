#include "hazard.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>

static void* allocate(void* unused) {
  for (int i = 0; i < 200; ++i) {
    void* volatile block = malloc(16 << i % 8);
    free(block);
  }
  return unused;
}

static int count_mappings(void) {
  FILE* const maps = fopen("/proc/self/maps", "r");
  int lines = 0;
  for (int c; (c = getc(maps)) != EOF;) lines += c == '\n';
  fclose(maps);
  return lines;
}

static void* start_many(void* unused) {
  const int before = count_mappings();
  for (int i = 0; i < 1000; ++i) {
    const pthread_t pair[] = {start_thread(allocate, NULL, 0), start_thread(allocate, NULL, 0)};
    pthread_join(pair[0], NULL);
    pthread_join(pair[1], NULL);
  }
  EXPECT(count_mappings() < before + 200);
  return unused;
}

// Ticks measure kernel time coarsely, so a thread with much of it is not the one whose time is checked.
static void short_threads(void) {
  work(150);
  pthread_join(start_thread(start_many, NULL, 0), NULL);
}

static void* spin_until_cancelled(void* type) {
  pthread_setcanceltype(*(int*)type, NULL);
  for (;;) {
    if (*(int*)type == PTHREAD_CANCEL_DEFERRED) usleep(100);
  }
  return NULL;
}

static void cancelled_threads(void) {
  work(150);
  for (int i = 0; i < 12; ++i) {
    int type = i % 2 ? PTHREAD_CANCEL_ASYNCHRONOUS : PTHREAD_CANCEL_DEFERRED;
    void* result;
    const pthread_t thread = start_thread(spin_until_cancelled, &type, 0);
    usleep(10000);
    EXPECT(pthread_cancel(thread) == 0 && pthread_join(thread, &result) == 0 && result == PTHREAD_CANCELED);
  }
}

static void* abandon(void* mutex) {
  pthread_mutex_lock(mutex);
  return NULL;
}

static void abandoned_mutex(void) {
  work(150);
  pthread_mutexattr_t robust;
  pthread_mutex_t mutex;
  pthread_mutexattr_init(&robust);
  pthread_mutexattr_setrobust(&robust, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&mutex, &robust);
  pthread_join(start_thread(abandon, &mutex, 0), NULL);
  EXPECT(pthread_mutex_lock(&mutex) == EOWNERDEAD && pthread_mutex_unlock(&mutex) == 0);
  for (int i = 0; i < 2; ++i) EXPECT(pthread_mutex_lock(&mutex) == ENOTRECOVERABLE);
}

static pthread_key_t farewell_key;

// Works when first called, and lingers through libc's later rounds of destructors.
static void bid_farewell(void* round) {
  if (round == (char*)1) work(60);
  if (round != (char*)1) usleep(100000);
  pthread_setspecific(farewell_key, (char*)round + 1);
}

static void* leave_slowly(void* unused) {
  use_cpu(2);
  pthread_setspecific(farewell_key, (char*)1);
  return unused;
}

// Other threads start while one is still ending.
static void slow_farewell(void) {
  pthread_key_create(&farewell_key, bid_farewell);
  const pthread_t slow = start_thread(leave_slowly, NULL, 0);
  for (int i = 0; i < 30; ++i) {
    pthread_join(start_thread(allocate, NULL, 0), NULL);
    usleep(10000);
  }
  pthread_join(slow, NULL);
}

FRAME static void child_work(void) {
  use_cpu(60);
}

static void expect_no_children(void) {
  EXPECT(waitpid(-1, NULL, WNOHANG) == -1 && errno == ECHILD);
}

static void children(void) {
  work(75);
  // Copying this many page tables takes many sampling periods, as gigabytes would at the usual rate.
  const size_t size = 128 << 20;
  char* const memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise(memory, size, MADV_NOHUGEPAGE);
  for (size_t at = 0; at < size; at += 4096) memory[at] = 1;
  pid_t child;
  for (int i = 0; i < 2; ++i) {
    if ((child = fork()) == 0) child_work(), exit(0);
    expect_success(child);
  }
  munmap(memory, size);

  // This one runs no fork handlers.
  if ((child = _Fork()) == 0) _exit(usleep(100) + close(dup(0)) + (fork() < 0));
  expect_success(child);
  if ((child = vfork()) == 0) _exit(execlp("true", "true", NULL));
  expect_success(child);
  if ((child = vfork()) == 0) _exit(usleep(1000));
  expect_success(child);
  EXPECT(posix_spawnp(&child, "true", NULL, NULL, (char*[]){"true", NULL}, environ) == 0);
  expect_success(child);
  EXPECT(system("exit 3") == 3 << 8);
  work(75);
  expect_no_children();
}

static void daemon_child(void) {
  int ends[2];
  char byte;
  work(150);
  EXPECT(pipe(ends) == 0);
  const pid_t child = fork();
  if (child == 0) {
    EXPECT(daemon(0, 0) == 0);
    child_work();
    exit(write(ends[1], "x", 1));
  }
  expect_success(child);
  close(ends[1]);
  EXPECT(read(ends[0], &byte, 1) == 1 && read(ends[0], &byte, 1) == 0);
}

// With a second thread in the process, the error would be EINVAL.
static void new_namespace(void) {
  work(75);
  EXPECT(unshare(CLONE_NEWUSER | CLONE_NEWNET) == 0 || errno != EINVAL);
  work(75);
}

static void* work_briefly(void* unused) {
  work(40);
  return unused;
}

static void closed_files(void) {
  for (int fd = 3; fd < 256; ++fd) EXPECT(fcntl(fd, F_GETFD) == -1);
  work(30);
  char folder[] = "own-XXXXXX";
  EXPECT(mkdtemp(folder) != NULL && chdir(folder) == 0 && clearenv() == 0);
  const int output = dup2(1, 200);
  for (int fd = 0; fd < output; ++fd) close(fd);
  for (int fd = 0; fd < 20; ++fd) EXPECT(open("file", O_RDWR | O_CREAT, 0600) == fd);
  pthread_join(start_thread(work_briefly, NULL, 0), NULL);
  const pid_t child = fork();
  if (child == 0) child_work(), exit(0);
  expect_success(child);
  work(80);
  struct stat file;
  for (int fd = 0; fd < 20; ++fd) EXPECT(fstat(fd, &file) == 0 && file.st_size == 0);
  EXPECT(dup(0) == 20);
  dup2(output, 1);
}

static pthread_barrier_t gate;
static _Atomic int crowd_size = 200;

static void* join_crowd(void* unused) {
  pthread_barrier_wait(&gate);
  use_cpu(2);
  usleep(1);
  --crowd_size;
  return unused;
}

static void* take_descriptors(void* unused) {
  pthread_barrier_wait(&gate);
  do {
    int copies[60];
    for (int i = 0; i < 60; ++i) EXPECT((copies[i] = dup(0)) > 0);
    for (int i = 0; i < 60; ++i) close(copies[i]);
  } while (crowd_size > 0);
  return unused;
}

// Needs about 35 MB of address space, and all but one of 64 descriptors while its threads work and end.
static void crowd(void) {
  work(150);
  pthread_t threads[200];
  pthread_barrier_init(&gate, NULL, 201);
  for (int i = 0; i < 200; ++i) threads[i] = start_thread(join_crowd, NULL, 65536);
  EXPECT(mmap(NULL, 16 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
  pthread_join(start_thread(take_descriptors, NULL, 65536), NULL);
  for (int i = 0; i < 200; ++i) pthread_join(threads[i], NULL);
}

static char lowest_descriptor[64];

// The process has a socket there only while it waits for the collector, after its destructors.
static int is_taking_leave(void) {
  struct stat file;
  return stat(lowest_descriptor, &file) == 0 && S_ISSOCK(file.st_mode);
}

static void expect_alive(int unused) {
  EXPECT(!is_taking_leave());
}

static void* linger(void* way) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  sigdelset(&all, SIGALRM);
  for (;; expect_alive(0)) {
    if (way == (char*)1) usleep(500);
    if (way == (char*)2) EXPECT(sigtimedwait(&all, NULL, &(struct timespec){0, 500000}) == -1);
  }
}

// Returns from main with threads running, a timer firing, and output in a buffer.
static void busy_at_exit(void) {
  work(150);
  FILE* const output = tmpfile();
  const pid_t parent = getpid();
  fputs("result", output);
  sprintf(lowest_descriptor, "/proc/%d/fd/%d", parent, fileno(output) + 1);
  if (fork() == 0) {
    while (getppid() == parent && !is_taking_leave()) usleep(200);
    EXPECT(lseek(fileno(output), 0, SEEK_END) == 6);
    _exit(0);
  }
  for (long way = 0; way < 3; ++way) start_thread(linger, (char*)way, 0);
  signal(SIGALRM, expect_alive);
  ualarm(500, 500);
  use_cpu(5);
}

// Started as a subreaper, it would inherit any orphan of the profiler's.
static void reaper(void) {
  work(150);
  expect_no_children();
}

static void become_reaper(char** command) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  execvp(command[0], command);
}

int main(int argc, char** argv) {
  if (argc > 2) become_reaper(argv + 1);
  SCENARIO(short_threads);
  SCENARIO(cancelled_threads);
  SCENARIO(abandoned_mutex);
  SCENARIO(slow_farewell);
  SCENARIO(children);
  SCENARIO(daemon_child);
  SCENARIO(new_namespace);
  SCENARIO(closed_files);
  SCENARIO(crowd);
  SCENARIO(busy_at_exit);
  SCENARIO(reaper);
  return 2;
}
