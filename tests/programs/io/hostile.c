// Uses files in ways that a wrapper must survive. The first argument names the way.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <pty.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "busy.h"

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

static int file, other;
static volatile sig_atomic_t handled;
static sigjmp_buf resume;

static int create(const char* name) {
  const int created = open(name, O_RDWR | O_CREAT, 0644);
  CHECK(created >= 0);
  return created;
}

// Each depth is a new call path.
__attribute__((noinline)) void put(int descriptor, int depth) {
  if (depth > 0) put(descriptor, depth - 1);
  errno = EDOM;
  if (depth == 0) CHECK(pwrite(descriptor, "x", 1, 0) == 1 && errno == EDOM);
  __asm__ volatile("");
}

static void write_in_handler(int signal) {
  const int saved = errno;
  put(other, handled % 40);
  close(create("of_handler"));
  ++handled;
  errno = saved;
}

static void jump_from_handler(int signal) {
  ++handled;
  siglongjmp(resume, 1);
}

static void interrupt_with(void (*handler)(int)) {
  signal(SIGALRM, handler);
  const int interval = handler == SIG_IGN ? 0 : 200;
  setitimer(ITIMER_REAL, &(struct itimerval){{0, interval}, {0, interval}}, NULL);
}

static void use_handlers(void) {
  long calls = 0;
  interrupt_with(write_in_handler);
  for (; handled < 500; ++calls) put(file, calls % 40);
  interrupt_with(SIG_IGN);
  printf("%ld %d\n", calls, handled);

  const int jumped = create("jumped");
  handled = 0;
  if (sigsetjmp(resume, 1) == 0) interrupt_with(jump_from_handler);
  while (handled < 500) put(jumped, 0);
  interrupt_with(SIG_IGN);
  put(create("after_jumps"), 0);
}

static volatile sig_atomic_t is_child, dead_children;

#if !__GLIBC_PREREQ(2, 34)
#define _Fork fork
#endif

static void fork_in_handler(int signal) {
  const int saved = errno;
  const int way = handled % 3;
  const pid_t child = way == 0 ? fork() : way == 1 ? _Fork() : syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  int status = 0;
  if (child == 0) is_child = 1;
  if (child != 0 && (waitpid(child, &status, 0) != child || status != 0)) ++dead_children;
  if (child != 0 && ++handled < 150) setitimer(ITIMER_REAL, &(struct itimerval){{0, 0}, {0, 200}}, NULL);
  errno = saved;
}

// Each child returns from the handler. These calls are so quick that many signals find a wrapper running.
static void fork_in_handlers(void) {
  const int null = create("/dev/null");
  signal(SIGALRM, fork_in_handler);
  raise(SIGALRM);
  long calls = 0;
  for (; !is_child && handled < 150; ++calls) CHECK(write(null, "x", 1) == 1);
  if (is_child) _exit(pwrite(other, "x", 1, 0) != 1);
  printf("%ld %d\n", calls, dead_children);
}

static void use_temporary_names(void) {
  char folder[] = "work.XXXXXX", names[100][32];
  CHECK(mkdtemp(folder) == folder);
  for (int i = 0; i < 100; ++i) {
    sprintf(names[i], i % 2 ? "%s/partXXXXXX" : "%s/meshXXXXXX.h5", folder);
    const int made = i % 2 ? mkstemp(names[i]) : mkstemps(names[i], 3);
    put(made, 0);
    CHECK(close(made) == 0);
  }
  for (int i = 0; i < 100; ++i) CHECK(unlink(names[i]) == 0);
  put(create("work.result"), 0);
}

// The same path leads to another file each time.
static void reuse_path(void) {
  put(create("path"), 0), put(create("path"), 0);
  CHECK(unlink("path") + symlink("other", "path") == 0);
  put(create("path"), 0);
  CHECK(symlink("other", "link") == 0);
  for (int i = 0; i < 20; ++i) put(create("link"), 0);
  CHECK(mkdir("folder", 0755) + chdir("folder") == 0);
  put(create("path"), 0);
  CHECK(unlink("path") + mkfifo("path", 0644) == 0 && write(create("path"), "xx", 2) == 2);
}

static void* read_for_ever(void* pipe) {
  for (char byte;;) CHECK(read(*(int*)pipe, &byte, 1) == 1);
}

static void* write_many(void* unused) {
  for (int i = 0; i < 5000; ++i) put(file, 0);
  return NULL;
}

static void use_threads(void) {
  int ends[2];
  CHECK(pipe(ends) == 0);
  pthread_t threads[8];
  for (int i = 0; i < 8; ++i) pthread_create(&threads[i], NULL, i % 2 ? write_many : read_for_ever, ends);
  for (int i = 0; i < 8; ++i)
    CHECK((i % 2 || pthread_cancel(threads[i]) == 0) && pthread_join(threads[i], NULL) == 0);
}

static void use_kinds(void) {
  int pair[2], master, terminal;
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0 && send(pair[0], "xx", 2, 0) == 2);
  CHECK(openpty(&master, &terminal, NULL, NULL, NULL) == 0 && write(terminal, "xxx", 3) == 3);
  CHECK(mkfifo("fifo", 0644) == 0 && write(create("fifo"), "xxxx", 4) == 4);
  CHECK(write(create("/dev/null"), "xxxxx", 5) == 5 && write(1, "xxxxxx", 6) == 6);
  put(create("<b>\"odd\"\n\033[31m\xff,name"), 0);
  char name[256] = "";
  memset(name, 'd', 250);
  for (int depth = 0; depth < 8; ++depth) CHECK(mkdir(name, 0755) == 0 && chdir(name) == 0);
  put(create("deep"), 0);
  CHECK(unlink("deep") == 0);
}

static void use_many_files(int count) {
  char name[64];
  for (int i = 0; i < 2 * count; ++i) {
    if (i % 2) sprintf(name, "step%d.dat", i);
    for (int digit = 0; i % 2 == 0 && digit < 6; ++digit)
      sprintf(name + digit, "%c.tmp", 'a' + (i >> 4 * digit & 15));
    CHECK(link("file", name) == 0);
    const int linked = create(name);
    put(linked, 0);
    CHECK(close(linked) + unlink(name) == 0);
  }
  put(create("result.dat"), 0);
}

// As code does that makes its own system calls.
static long close_unseen(long descriptor) {
#if defined(__x86_64__)
  long result = SYS_close;
  __asm__ volatile("syscall" : "+a"(result) : "D"(descriptor) : "rcx", "r11", "memory");
#else
  register long result __asm__("x0") = descriptor;
  register long number __asm__("x8") = SYS_close;
  __asm__ volatile("svc 0" : "+r"(result) : "r"(number) : "memory");
#endif
  return result;
}

int main(int count, char** arguments) {
  const char* const way = arguments[1];
  file = create("file");
  other = create("other");
  if (strcmp(way, "handlers") == 0) use_handlers();
  if (strcmp(way, "forks") == 0) fork_in_handlers();
  if (strcmp(way, "temporary") == 0) use_temporary_names();
  if (strcmp(way, "reuse") == 0) reuse_path();
  if (strcmp(way, "threads") == 0) use_threads();
  if (strcmp(way, "kinds") == 0) use_kinds();
  if (strcmp(way, "many") == 0) use_many_files(atoi(arguments[2]));
  if (strcmp(way, "killed") == 0) write_many(NULL), raise(SIGKILL);
  if (strcmp(way, "unseen") == 0) {
    put(file, 0);
    CHECK(close_unseen(file) == 0 && dup(other) == file);
    usleep(200000);
    write_many(NULL);
  }
  for (int i = 0; strcmp(way, "processes") == 0 && i < 200; ++i) {
    char name[32];
    sprintf(name, "part%d", i);
    if (fork() == 0) put(create(name), 0), _exit(0);
    wait(NULL);
  }
  // The child computes all the while, and holds a lock that the parent waits for.
  if (strcmp(way, "lock") == 0) {
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    if (fork() == 0)
      CHECK(lockf(file, F_LOCK, 0) == 0 && write(ends[1], "x", 1) == 1), use_cpu(300), _exit(0);
    use_cpu(100);
    CHECK(read(ends[0], &byte, 1) == 1 && lockf(file, F_LOCK, 0) == 0 && wait(NULL) > 0);
  }
  return 0;
}
