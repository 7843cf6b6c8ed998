// Hands ovcollect.h, and its versions for Fortran and Python, the functions that begin and end a named
// region.
//
// A weak symbol would not do: the linker settles it as absent in an executable that is not position
// independent. And before glibc 2.34, dlsym needs -ldl.
#include "sampler/instances/named_regions.h"

#include "interposer/hooks.h"
#include "interposer/ovcollect.h"
#include "interposer/process.h"

namespace ov::interposer {
namespace {

[[gnu::always_inline]] inline void begin_region(const char* name, std::size_t size) {
  if (sampler::Thread* const thread = sampler::current_thread())
    sampler::begin_named_region(*thread, sampler::caller_of(reinterpret_cast<void*>(begin_region)),
                                {name, size});
}

void end_region(const char* name, std::size_t size) {
  if (sampler::Thread* const thread = sampler::current_thread())
    sampler::end_named_region(*thread, {name, size});
}

constexpr int find_builtin = -20314;

// The parts of CPython's stable ABI that a built-in function needs, in the order of ovcollect.py's list.
struct PythonApi {
  struct Method {
    const char* name;
    void* (*function)(void* self, void* argument);
    int flags;
    const char* help;
  };

  void* (*new_function)(Method*, void* self, void* module);
  const char* (*as_utf8)(void* text, std::ptrdiff_t* size);
  void (*clear_error)();
  void* (*call)(void* function, ...);
  void (*add_reference)(void*);
  void* none;
};

constinit PythonApi python{};

// `general` is the module's own function, which takes any object for a name.
template <bool begins>
void* mark_from_python(void* general, void* name) {
  std::ptrdiff_t size = 0;
  const char* const text = python.as_utf8(name, &size);
  if (text == nullptr) [[unlikely]] {
    python.clear_error();
    return python.call(general, name, nullptr);
  }
  begins ? begin_region(text, size) : end_region(text, size);
  python.add_reference(python.none);
  return python.none;
}

void* make_builtin(int request, const PythonApi* api, void* general) {
  constexpr int takes_one_object = 8;
  static constinit PythonApi::Method methods[2]{};  // Filled in here, since pointers would need relocating.
  const bool begins = request == OVCOLLECT_FIND_BEGIN;
  python = *api;
  PythonApi::Method& method = methods[begins ? 0 : 1];
  method = {begins ? "begin" : "end", begins ? mark_from_python<true> : mark_from_python<false>,
            takes_one_object};
  return python.new_function(&method, general, nullptr);
}

}  // namespace

// The requests are descriptors that can't exist. A library's constructor may ask before ours has run.
OV_WRAP(long, fpathconf, int descriptor, int name) {
  if (descriptor == find_builtin) return reinterpret_cast<long>(make_builtin);
  if (descriptor != OVCOLLECT_FIND_BEGIN && descriptor != OVCOLLECT_FIND_END)
    return OV_NEXT(fpathconf)(descriptor, name);
  start_once();
  return reinterpret_cast<long>(descriptor == OVCOLLECT_FIND_BEGIN ? begin_region : end_region);
}

}  // namespace ov::interposer
