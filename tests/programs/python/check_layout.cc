// Loaded into an interpreter, prints each field of our layout that differs from the interpreter's headers.
#include <cstdio>
#include <map>
#include <string>

#include "sampler/python/layout.cc"

extern "C" void list_header_offsets(void (*field)(const char* name, long value));
extern "C" const std::uint64_t _PyRuntime[ov::sampler::python::debug_offset_words];

static std::map<std::string, long> expected;

extern "C" void check_layout() {
  list_header_offsets([](const char* name, long value) { expected[name] = value; });
  const auto layout = ov::sampler::python::layout_of(static_cast<int>(expected["minor"]), _PyRuntime);
  int checked = 0;
#define CHECK(name)                              \
  if (++checked, layout.name != expected[#name]) \
    std::printf(#name " is %d, not %ld\n", layout.name, expected[#name]);
  OV_PYTHON_LAYOUT_FIELDS(CHECK)
  std::printf("%d of %zu fields checked\n", checked, expected.size());
}
