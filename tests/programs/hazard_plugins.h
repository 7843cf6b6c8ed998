// Plugins are found through the program's RUNPATH alone.
#pragma once

#include "hazard.h"

#include <dlfcn.h>

typedef long Plugin(double ms);

static inline Plugin* open_plugin(const char* name, void** handle) {
  *handle = dlopen(name, RTLD_NOW);
  EXPECT(*handle != NULL);
  return (Plugin*)dlsym(*handle, "run_plugin");
}

// Returns where the plugin's code was.
static inline void* run_and_unload(const char* name, double ms) {
  void* handle;
  Plugin* const plugin = open_plugin(name, &handle);
  EXPECT(plugin(ms) > 0);
  EXPECT(dlclose(handle) == 0);
  return (void*)plugin;
}

// Takes the locks of the loader, the C++ unwinder and malloc.
FRAME __attribute__((unused)) static void churn(double ms) {
  void* handle;
  Plugin* const thrower = open_plugin("libthrower.so", &handle);
  for (const double end = thread_cpu_ms() + ms; thread_cpu_ms() < end;) {
    for (int i = 0; i < 10; ++i) {
      EXPECT(thrower(0) == 1);
      void* volatile block = malloc(100 << i);
      free(block);
    }
    run_and_unload("libfirst.so", 0.001);
    run_and_unload("libsecond.so", 0);
  }
}
