#include "interposer/hooks.h"

#include <dlfcn.h>

#include <cerrno>

#include "interposer/io/libc_code.h"
#include "interposer/io/substitutes.h"

namespace ov::interposer {
namespace {

#define OV_HOOK_NAME(name, ...) #name,
constexpr const char* hook_names[] = {OV_ALL_HOOKS(OV_HOOK_NAME)};

// Stands for a function that is newer than the libc at hand.
long not_implemented() {
  errno = ENOSYS;
  return -1;
}

long succeed() {
  return 0;
}

thread_local volatile bool is_looking_up;  // dlsym is declared never to call back.

#if defined(__x86_64__)
constexpr const char *first_version = "GLIBC_2.2.5", *version_of_aligned_alloc = "GLIBC_2.16";
#else
constexpr const char *first_version = "GLIBC_2.17", *version_of_aligned_alloc = first_version;
#endif

std::atomic<bool> has_libc_allocator;  // Known once malloc has been looked up.

bool is_allocation(Hook hook) {
  return hook == Hook::of_malloc || hook == Hook::of_calloc || hook == Hook::of_aligned_alloc ||
         hook == Hook::of_posix_memalign;
}

// The functions of libc_malloc_debug.so have no default version, so dlsym passes over them. Its `free` would
// then be given blocks that it had never handed out.
void* find_allocation(Hook hook) {
  void* const function = dlsym(RTLD_NEXT, name_of(hook));
  void* const malloc_of_libc = dlvsym(RTLD_NEXT, "__libc_malloc", first_version);
  if (dlsym(RTLD_NEXT, "malloc") != malloc_of_libc) return function;
  has_libc_allocator = true;
  // A library may replace just this function.
  if (object_at(function).low != object_at(malloc_of_libc).low) return function;
  return dlvsym(RTLD_NEXT, name_of(hook),
                hook == Hook::of_aligned_alloc ? version_of_aligned_alloc : first_version);
}

}  // namespace

std::atomic<void*> next_functions[static_cast<int>(Hook::count)];

const char* name_of(Hook hook) {
  return hook_names[static_cast<int>(hook)];
}

bool is_looking_up_hook() {
  return is_looking_up;
}

void* find_next(Hook hook) {
  // Before glibc 2.34, the first dlsym calls the application's calloc, which may take a lock through us. No
  // second thread exists yet, so it can do without.
  if (is_looking_up) {
    return reinterpret_cast<void*>(hook == Hook::of_pthread_mutex_trylock ? succeed : not_implemented);
  }
  is_looking_up = true;
  const int saved = errno;
  const char* const name = hook_names[static_cast<int>(hook)];
  void* function = is_allocation(hook) ? find_allocation(hook) : dlsym(RTLD_NEXT, name);
#if defined(__x86_64__)
  // Some versions of dlsym give the obsolete condition variables of glibc 2.2.
  const bool has_versions = hook == Hook::of_pthread_cond_wait || hook == Hook::of_pthread_cond_timedwait;
  if (has_versions && function == dlvsym(RTLD_NEXT, name, first_version)) {
    function = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
  }
#endif
  if (function == nullptr) function = io::substitute_for(hook);
  if (function == nullptr) function = reinterpret_cast<void*>(not_implemented);
  next_functions[static_cast<int>(hook)].store(function, std::memory_order_relaxed);
  errno = saved;
  is_looking_up = false;
  return function;
}

long with_errno(long result) {
  constexpr long highest_error = 4095;
  if (result >= 0 || result < -highest_error) return result;
  errno = static_cast<int>(-result);
  return -1;
}

void find_all_next() {
  // A lookup that fails allocates its message.
  next(Hook::of_malloc), next(Hook::of_calloc);
  for (int hook = 0; hook < static_cast<int>(Hook::count); ++hook) next(static_cast<Hook>(hook));
  io::libc_object = object_at(next(Hook::of__IO_file_write));
}

void find_all_next_before_constructors() {
  if (io::libc_object.name != nullptr) return;
  next(Hook::of_malloc);
  // Another allocator may not work until its own constructor has run.
  if (!has_libc_allocator) return;
  find_all_next();
  dlerror();
}

}  // namespace ov::interposer
