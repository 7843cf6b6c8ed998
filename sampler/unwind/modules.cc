#include "sampler/unwind/modules.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <climits>
#include <cstring>

#include "base/text.h"

namespace ov::sampler {
namespace {

// All that is needed to publish a module. It is written to the text table before the module has a number, so
// that taking the number is one atomic step. Whichever thread comes next can then finish the job.
struct Description {
  std::uint64_t identity;  // A hash that is equal for two loads of one file.
  Text path, build_id;
  ModuleRole role;
};

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Copies a string in pieces that cross no page. Returns its length, or 0.
std::size_t read_string(std::uint64_t from, char* to, std::size_t capacity) {
  for (std::size_t size = 0; size + 256 <= capacity;) {
    const std::size_t end = size + 256 - (from + size) % 256;
    if (!copy_safely(to + size, from + size, end - size)) return 0;
    for (; size < end; ++size) {
      if (to[size] == '\0') return size;
    }
  }
  return 0;
}

// The loader keeps a path as it was given, which may be relative. If the process has changed its directory
// since, the result is wrong, and the collector corrects it.
std::string_view read_path(std::uint64_t name, char (&buffer)[2 * PATH_MAX]) {
  const long directory = std::max(0L, system_call(SYS_getcwd, buffer, PATH_MAX));
  const std::size_t size = read_string(name, buffer + directory, PATH_MAX);
  if (size == 0 || directory == 0 || buffer[directory] == '/') return {buffer + directory, size};
  buffer[directory - 1] = '/';
  return {buffer, directory + size};
}

ModuleRole role_of(const FoundObject& found) {
  if (found.is_executable) return ModuleRole::executable;
  if (found.image.header == loader.vdso_base) return ModuleRole::vdso;
  return found.image.covers(reinterpret_cast<std::uint64_t>(&role_of)) ? ModuleRole::profiler
                                                                       : ModuleRole::library;
}

// A program that compiles code as it runs may write one library after another to the same path. `path` of a
// library is followed by a zero byte.
std::uint64_t identity_of(const FoundObject& found, std::string_view path, ModuleRole role) {
  const std::uint64_t hash = hash_text(bytes_of(found.image.fingerprint), hash_text(path));
  struct stat file {};
  if (found.build_id_size > 0 || role != ModuleRole::library || path.empty()) return hash;
  system_call(SYS_newfstatat, AT_FDCWD, path.data(), &file, 0);
  return hash_text(bytes_of(file.st_ino), hash_text(bytes_of(file.st_mtim), hash));
}

template <class Value>
void store_relaxed(Value& slot, Value value) {
  std::atomic_ref(slot).store(value, std::memory_order_relaxed);
}

// Several threads may do this at once, with the same values.
void publish(std::uint32_t number, const Description& description, Segment& segment) {
  std::atomic<std::uint32_t>& used = segment.header().modules_used;
  if (used.load(std::memory_order_acquire) != number) return;
  ModuleRecord& record = segment.modules()[number];
  store_relaxed(record.path.offset, description.path.offset);
  store_relaxed(record.path.size, description.path.size);
  store_relaxed(record.build_id.offset, description.build_id.offset);
  store_relaxed(record.build_id.size, description.build_id.size);
  store_relaxed(record.role, description.role);
  used.compare_exchange_strong(number, number + 1, std::memory_order_release);
}

}  // namespace

std::optional<LoadedModule> ModuleTable::at(std::uint32_t index) const {
  LoadedModule module;
  if (loads_[index].load(module) == 0 || module.low == module.high) return std::nullopt;
  return module;
}

// Whoever is given a module does this, since the thread that added it may not have got that far yet.
const LoadedModule& ModuleTable::note_load(const LoadedModule& module) {
  const std::uint64_t word = CodeLocation(ContextKind::root, module.number, module.bias).bits();
  std::atomic<std::uint64_t>& slot = numbers_and_biases_[module.load.index()];
  if (slot.load() != word && is_loaded(module.load)) slot.store(word);
  return module;
}

std::optional<LoadedModule> ModuleTable::find(std::uint64_t address, Segment& segment) {
  for (std::uint32_t index = 0; index < size(); ++index) {
    const std::optional<LoadedModule> module = at(index);
    if (!module || !module->covers(address)) continue;
    // glibc unloads some libraries of its own without calling dlclose.
    if (module->is_present()) return note_load(*module);
    forget(*module, segment);
  }
  FoundObject found{};
  if (!link_maps_.find(address, found)) return std::nullopt;
  const std::optional<LoadedModule> module = add_load(found, segment);
  if (!module) segment.count(Loss::modules_full);
  return module;
}

// Out of line, so that its buffer is not on the stack while the loader's lists are read.
[[gnu::noinline]] std::uint32_t ModuleTable::number_of(const FoundObject& found, Segment& segment) {
  char buffer[2 * PATH_MAX];
  const ModuleRole role = role_of(found);
  const std::string_view path = role == ModuleRole::executable ? segment.text(segment.header().executable)
                                : role == ModuleRole::vdso     ? "[vdso]"
                                                               : read_path(found.name, buffer);
  const std::uint64_t identity = identity_of(found, path, role);

  std::uint32_t ours = 0;
  for (std::uint32_t number = 0; number < std::min(max_modules, segment.geometry().modules); ++number) {
    std::uint32_t holder = descriptions_[number].load(std::memory_order_acquire);
    if (holder == 0 && ours == 0) {
      const Description made{identity, segment.add_text(path),
                             segment.add_text({found.build_id, found.build_id_size}), role};
      const Text text = segment.add_text(bytes_of(made));
      if (text.size == 0 || made.path.size != path.size() || made.build_id.size != found.build_id_size) break;
      ours = text.offset + 1;
    }
    if (holder == 0 && descriptions_[number].compare_exchange_strong(holder, ours)) holder = ours;
    Description description;
    std::memcpy(&description, segment.text({holder - 1, sizeof description}).data(), sizeof description);
    // The collector asks the kernel which file is there, as soon as it sees the record.
    if (description.identity == identity) store_relaxed(segment.modules()[number].mapped_at, found.image.low);
    publish(number, description, segment);
    if (description.identity == identity) return number;
  }
  return CodeLocation::no_module;
}

// Two threads may add the same load. Both slots then give the same answers.
std::optional<LoadedModule> ModuleTable::add_load(const FoundObject& found, Segment& segment) {
  LoadedModule module{found.image, number_of(found, segment), {}};
  if (module.number == CodeLocation::no_module) return std::nullopt;
  if (!arch::vdso_table_is_right && module.header == loader.vdso_base) module.eh_frame_hdr = 0;
  for (std::uint32_t index = 0; index < LoadId::max_loads; ++index) {
    const std::uint32_t version = loads_[index].version();
    module.load = {index, version + 2};
    if (at(index) || loads_[index].replace(version, module) == 0) continue;
    for (std::uint32_t used = loads_used_;
         used <= index && !loads_used_.compare_exchange_weak(used, index + 1);)
      continue;
    return note_load(module);
  }
  return std::nullopt;
}

void ModuleTable::forget(const LoadedModule& module, Segment& segment) {
  const std::uint32_t index = module.load.index(), version = loads_[index].version();
  has_unloaded_ = true;
  link_maps_.note_unload();
  if (LoadId(index, version) != module.load || loads_[index].replace(version, {}) == 0) return;
  std::uint64_t expected = module.low;
  std::atomic_ref(segment.modules()[module.number].mapped_at).compare_exchange_strong(expected, 0);
}

void ModuleTable::forget_unloaded(Segment& segment) {
  link_maps_.note_unload();
  for (std::uint32_t index = 0; index < size(); ++index) {
    if (const std::optional<LoadedModule> module = at(index); module && !module->is_present())
      forget(*module, segment);
  }
}

}  // namespace ov::sampler
