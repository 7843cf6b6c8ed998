#include <stdint.h>

#include "hazard_plugins.h"

static void* churn_thread(void* unused) {
  churn(100);
  return unused;
}

static void loader_locks(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) threads[i] = start_thread(churn_thread, NULL, 0);
  work(150);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], NULL);
}

static void* load_many(void* unused) {
  for (int i = 0; i < 100; ++i) {
    char name[32];
    void* handle;
    snprintf(name, sizeof name, "libcopy%d.so", i);
    EXPECT(open_plugin(name, &handle)(1.5) == 1);
  }
  return unused;
}

static void many_libraries(void) {
  pthread_join(start_thread(load_many, NULL, 0), NULL);
}

static void same_address(void) {
  int repeats = 0;
  for (int i = 0; i < 3; ++i) {
    const uintptr_t first = (uintptr_t)run_and_unload("libfirst.so", 50);
    repeats += first / 4096 == (uintptr_t)run_and_unload("libsecond.so", 25) / 4096;
  }
  EXPECT(repeats > 0);
}

FRAME static void run_each(const char* const* names, int count) {
  for (int i = 0; i < count; ++i) run_and_unload(names[i], 25);
}

// The test gives it plugins of its own under the names of libraries that the profiler uses.
static void own_libraries(void) {
  EXPECT(dlerror() == NULL);
  const char* const foreign[] = {"_Unwind_RaiseException", "__cxa_throw", "unw_backtrace", "lzma_code",
                                 "hwloc_topology_init"};
  for (int i = 0; i < 5; ++i) EXPECT(dlsym(RTLD_DEFAULT, foreign[i]) == NULL);
  const char* const names[] = {"libunwind-x86_64.so.8", "libunwind.so.8", "liblzma.so.5", "libhwloc.so.15",
                               "$ORIGIN/libfirst.so"};
  run_each(names, 5);
  churn(50);
}

int main(int argc, char** argv) {
  SCENARIO(loader_locks);
  SCENARIO(many_libraries);
  SCENARIO(same_address);
  SCENARIO(own_libraries);
  return 2;
}
