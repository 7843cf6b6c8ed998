#include "interposer/loader.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <utility>

#include "interposer/dynamic_section.h"
#include "interposer/gomp.h"
#include "interposer/hooks.h"
#include "interposer/process.h"
#include "job/kernel.h"

namespace ov::interposer {

// There is no wrapper for dlopen, which looks at who called it. New libraries are found by their first
// sample.
OV_WRAP(int, dlclose, void* handle) {
  sampler::has_called_dlclose = true;
  const int result = OV_NEXT(dlclose)(handle);
  if (sampler::Process* const process = profiled_process())
    process->unwinder.modules().forget_unloaded(process->segment);
  forget_unloaded_openmp_users();
  return result;
}

namespace {

// The first object in the loader's list that `accept` takes.
template <class Accept>
LoadedObject find_object(Accept accept) {
  struct Search {
    Accept& accept;
    LoadedObject found;
  } search{accept, {}};
  const auto visit = [](dl_phdr_info* info, std::size_t, void* argument) {
    LoadedObject object{.name = info->dlpi_name,
                        .low = ~std::uint64_t{0},
                        .bias = info->dlpi_addr,
                        .segments = info->dlpi_phdr,
                        .segment_count = info->dlpi_phnum};
    for (int i = 0; i < info->dlpi_phnum; ++i) {
      const auto& header = info->dlpi_phdr[i];
      const std::uint64_t start = object.bias + header.p_vaddr;
      if (header.p_type == PT_DYNAMIC) object.dynamic = reinterpret_cast<const void*>(start);
      if (header.p_type == PT_TLS) object.thread_local_bytes = header.p_memsz + header.p_align;
      if (header.p_type != PT_LOAD) continue;
      object.low = std::min(object.low, start);
      object.high = std::max<std::uint64_t>(object.high, start + header.p_memsz);
    }
    Search& state = *static_cast<Search*>(argument);
    if (!state.accept(object)) return 0;
    state.found = object;
    return 1;
  };
  dl_iterate_phdr(visit, &search);
  return search.found;
}

}  // namespace

void for_each_object(void (*visit)(const LoadedObject&, void*), void* argument) {
  find_object([&](const LoadedObject& object) {
    visit(object, argument);
    return false;
  });
}

LoadedObject object_at(const void* address) {
  const auto at = reinterpret_cast<std::uint64_t>(address);
  return find_object([&](const LoadedObject& object) { return at >= object.low && at < object.high; });
}

std::size_t thread_local_bytes() {
  std::size_t total = 0;
  find_object([&](const LoadedObject& object) {
    total += object.thread_local_bytes;
    return false;
  });
  return total;
}

void* find_from(const LoadedObject& object, const char* name) {
  if (object.name == nullptr || *object.name == '\0') return nullptr;
  void* const handle = dlopen(object.name, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* const symbol = dlsym(handle, name);
  OV_NEXT(dlclose)(handle);
  return symbol;
}

LoadedObject only_definer(const char* name) {
  const LoadedObject self = object_at(reinterpret_cast<const void*>(&only_definer));
  LoadedObject first;
  const LoadedObject second = find_object([&](const LoadedObject& object) {
    if (object.low == self.low || DynamicSection(object).function(name) == nullptr) return false;
    return std::exchange(first, object).name != nullptr;
  });
  return second.name == nullptr ? first : LoadedObject();
}

void* find_definition(const char* name, const void* caller) {
  if (void* const global = dlsym(RTLD_NEXT, name)) return global;
  const LoadedObject self = object_at(reinterpret_cast<const void*>(&find_definition));
  // After a tail call the caller is some other object, so all are tried.
  LoadedObject object = object_at(caller);
  for (int position = 0; position == 0 || object.name != nullptr; ++position) {
    if (void* const local = object.low != self.low ? find_from(object, name) : nullptr) {
      dlerror();
      return local;
    }
    object = find_object([skip = position](const LoadedObject&) mutable { return skip-- == 0; });
  }
  return nullptr;
}

void describe_host() {
  void* const libc_clock = find_from({.name = "libc.so.6"}, "clock_gettime");
  sampler::system_info = {
      .clock_gettime = libc_clock ? reinterpret_cast<decltype(&clock_gettime)>(libc_clock) : clock_gettime,
      .page_size = getauxval(AT_PAGESZ),
      .tick = {.length = job::tick_length_ns(),
               .timers_see_kernel = job::kernel_version() >= sampler::arch::task_work_timers_since,
               .can_stop = job::has_tickless_cpus()}};
  sampler::loader = {.first_link_map = reinterpret_cast<std::uint64_t>(_r_debug.r_map),
                     .program_headers = getauxval(AT_PHDR),
                     .program_header_count = getauxval(AT_PHNUM),
                     .loader_base = _r_debug.r_ldbase,
                     .vdso_base = getauxval(AT_SYSINFO_EHDR),
                     .namespaces = reinterpret_cast<std::uint64_t>(dlsym(RTLD_DEFAULT, "_rtld_global")),
                     .entry_point = getauxval(AT_ENTRY)};
}

}  // namespace ov::interposer
