// Kokkos loads the tool that an environment variable names. Setting one would change how programs behave:
// from 3.7 on the old name draws a warning, two names that differ abort the program, and children inherit
// both. So the environment stays as it is, and only Kokkos's own call of getenv gets our answer.
#include "interposer/kokkos/offer.h"

#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <span>

#include "base/text.h"
#include "interposer/dynamic_section.h"
#include "interposer/kokkos/executable_symbols.h"
#include "interposer/process.h"
#include "interposer/redirect.h"

namespace ov::interposer::kokkos {
namespace {

constexpr const char* old_variable = "KOKKOS_PROFILE_LIBRARY";
constexpr const char* new_variable = "KOKKOS_TOOLS_LIBS";
constexpr const char* has_tool_symbol = "_ZN6Kokkos5Tools20profileLibraryLoadedEv";

// The segment that holds one string literal of Kokkos's has them all. Empty if `literal` is none.
std::string_view literals_around(const LoadedObject& object, const char* literal) {
  for (const Elf64_Phdr& segment :
       std::span(static_cast<const Elf64_Phdr*>(object.segments), object.segment_count)) {
    const std::uint64_t start = object.bias + segment.p_vaddr;
    if (segment.p_type == PT_LOAD && reinterpret_cast<std::uint64_t>(literal) - start < segment.p_filesz)
      return {reinterpret_cast<const char*>(start), segment.p_filesz};
  }
  return {};
}

bool holds(std::string_view text, std::string_view part) {
  return ::memmem(text.data(), text.size(), part.data(), part.size()) != nullptr;
}

// Whether this Kokkos takes a tool from that variable, and says nothing about it.
bool loads_tool_quietly(std::string_view literals, std::string_view variable) {
  return holds(literals, "Unable to load KokkosP library") && !holds(literals, "KokkosP: Library Loaded") &&
         (variable == new_variable || !holds(literals, new_variable));
}

bool has_chosen_tool(const sampler::Segment& segment) {
  return ::secure_getenv(old_variable) != nullptr || ::secure_getenv(new_variable) != nullptr ||
         holds(segment.text(segment.header().command), "-kokkos-tools-");
}

// Loading a tool would displace callbacks that the program has set itself.
bool has_own_callbacks(const LoadedObject& object) {
  void* function = DynamicSection(object).function(has_tool_symbol);
  if (function == nullptr && *object.name == '\0') function = unexported_function(object, has_tool_symbol);
  return function != nullptr && reinterpret_cast<bool (*)()>(function)();
}

// It is a library of its own, since our exports would stand in front of another tool's.
char* tool_path() {
  constexpr std::string_view name = "libovcollect-kokkos.so";
  static char path[PATH_MAX];
  const std::string_view own = object_at(path).name;
  const std::size_t folder = own.size() - base_name(own).size();
  if (folder + name.size() >= sizeof path) return nullptr;
  std::copy(name.begin(), name.end(), std::copy_n(own.begin(), folder, path));
  return ::access(path, R_OK) == 0 ? path : nullptr;
}

// Our own call of getenv could lead back here, through the executable's address for it.
char* answer_getenv(const char* name) {
  const bool is_for_tool = std::strcmp(name, old_variable) == 0 || std::strcmp(name, new_variable) == 0;
  const sampler::Process* const process = is_for_tool ? profiled_process() : nullptr;
  if (process == nullptr || !process->sampled) return ::secure_getenv(name);
  const int saved = errno;
  const LoadedObject object = object_at(name);
  const bool is_offered = object.name != nullptr && !has_chosen_tool(process->segment) &&
                          loads_tool_quietly(literals_around(object, name), name) &&
                          !has_own_callbacks(object);
  char* const answer = is_offered ? tool_path() : ::secure_getenv(name);
  errno = saved;
  return answer;
}

// Kokkos is mostly linked statically, and an executable exports none of its names. But it loads tools with
// dlopen, and is C++.
bool may_hold_kokkos(const LoadedObject& object) {
  const DynamicSection section(object);
  if (section.symbol(has_tool_symbol) != nullptr) return true;
  if (*object.name != '\0') return false;
  bool loads_libraries = false, is_cpp = false;
  section.for_each_reference([&](const char* name, const void*) {
    loads_libraries = loads_libraries || (name[0] == 'd' && std::strcmp(name, "dlopen") == 0);
    is_cpp = is_cpp || (name[0] == '_' && name[1] == 'Z');
  });
  return loads_libraries && is_cpp;
}

}  // namespace

void notice_object(const LoadedObject& object) {
  if (may_hold_kokkos(object)) rebind(object, "getenv", reinterpret_cast<void*>(answer_getenv));
}

}  // namespace ov::interposer::kokkos
