// Faults in how one thread uses the operating system.
#include "corpus.h"

// After corpus.h, which chooses the C library's features.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

__attribute__((noinline)) void relax_grid(double ms) {
  use_cpu(ms);
}

__attribute__((noinline)) void touch_pages(volatile char* memory, size_t size) {
  for (size_t i = 0; i < size; i += 4096) memory[i] = 1;  // @touch
}

static void use_scratch_memory(void) {
  const size_t size = 8 << 20;
  char* memory = NULL;
  for (int step = 0; step < 60; ++step) {
    if (memory == NULL) memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    touch_pages(memory, size);
    relax_grid(2);
    if (!fixed) munmap(memory, size), memory = NULL;
  }
}

__attribute__((noinline)) int send_block(int descriptor) {
  static char block[1 << 18];
  return write(descriptor, block, sizeof block) == sizeof block;  // @pipe
}

static void write_to_pipe(void) {
  int ends[2];
  if (pipe(ends) != 0) exit(1);
  if (fork() == 0) {
    static char block[1 << 16];
    close(ends[1]);
    if (read(ends[0], block, 1) == 1 && !fixed) usleep(400000);
    while (read(ends[0], block, sizeof block) > 0) {
    }
    _exit(0);
  }
  relax_grid(150);
  if (!send_block(ends[1])) exit(1);
  close(ends[1]);
  wait(NULL);
}

__attribute__((noinline)) void await_child(void) {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  if (!fixed) usleep(400000);  // @delay
  waitpid(child, NULL, 0);
}

int main(void) {
  if (is_pair("busy_host")) bind_to(0), relax_grid(250);
  for (int i = 0; is_pair("moving_thread") && i < 200; ++i) bind_to(fixed ? 0 : i % 2), relax_grid(1);
  if (is_pair("slow_pipe")) write_to_pipe();
  if (is_pair("fixed_delay")) relax_grid(150), await_child();
  if (is_pair("fresh_memory")) use_scratch_memory();
  return 0;
}
