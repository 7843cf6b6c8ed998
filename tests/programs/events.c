// events PAGES ROUNDS: the main thread touches that many new pages in one function, and a second thread half
// as many in another. Then a third function does ROUNDS million multiplications and as many additions.
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static long pages, page_size;

static volatile char* new_pages(long count) {
  void* memory = mmap(NULL, count * page_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) exit(1);
  madvise(memory, count * page_size, MADV_NOHUGEPAGE);
  return memory;
}

__attribute__((noipa)) void touch_all(void) {
  volatile char* memory = new_pages(pages);
  for (long i = 0; i < pages; ++i) memory[i * page_size] = 1;
}

__attribute__((noipa)) void* touch_half(void* unused) {
  volatile char* memory = new_pages(pages / 2);
  for (long i = 0; i < pages / 2; ++i) memory[i * page_size] = 1;
  return unused;
}

__attribute__((noipa)) double arithmetic(long count, double x) {
  for (long i = 0; i < count; ++i) x = x * 0.999 + 0.5;
  return x;
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  pages = atol(argv[1]);
  page_size = sysconf(_SC_PAGESIZE);
  pthread_t other;
  pthread_create(&other, NULL, touch_half, NULL);
  touch_all();
  pthread_join(other, NULL);
  return arithmetic(atol(argv[2]) * 1000000, 1) > 0 ? 0 : 1;
}
