// Wrappers that show large blocks to sampler/memory/reuse.h. Every call reaches the allocator that it would
// have reached, unchanged, and a small one does so by a jump. Nothing that frees is wrapped.
#include "interposer/hooks.h"
#include "sampler/memory/reuse.h"

// Every sanitizer that has its own allocator defines this.
extern "C" [[gnu::weak, gnu::visibility("default")]] std::size_t sanitizer_allocated_size(const void*) asm(
    "__sanitizer_get_allocated_size");

namespace ov::interposer {
namespace {

using sampler::memory::least_watched_block;

// A sanitizer tells blocks by their callers, as for its suppressions, so it must be reached by a jump.
bool is_sanitized() {
  return sanitizer_allocated_size != nullptr;
}

[[gnu::always_inline]] inline void* noted(void* block, std::size_t size, Hook hook) {
  if (block != nullptr && size >= least_watched_block) {
    sampler::memory::note_allocation({reinterpret_cast<std::uint64_t>(block), size, next(hook),
                                      __builtin_return_address(0), __builtin_dwarf_cfa()});
  }
  return block;
}

// Null for the lookup's own calls. The loader does without the memory.
void* allocator(Hook hook) {
  return is_next_known(hook) || !is_looking_up_hook() ? next(hook) : nullptr;
}

// These are out of line, so that the wrappers need no frame.
[[gnu::noinline]] void* watched_malloc(std::size_t size) {
  auto* const allocate = reinterpret_cast<void* (*)(std::size_t)>(allocator(Hook::of_malloc));
  if (allocate == nullptr) return nullptr;
  return is_sanitized() ? allocate(size) : noted(allocate(size), size, Hook::of_malloc);
}

[[gnu::noinline]] void* watched_calloc(std::size_t count, std::size_t size) {
  auto* const allocate = reinterpret_cast<void* (*)(std::size_t, std::size_t)>(allocator(Hook::of_calloc));
  if (allocate == nullptr) return nullptr;
  return is_sanitized() ? allocate(count, size) : noted(allocate(count, size), count * size, Hook::of_calloc);
}

}  // namespace

OV_WRAP(void*, malloc, std::size_t size) {
  void* const known = known_next(Hook::of_malloc);
  if (size >= least_watched_block || known == nullptr) [[unlikely]]
    return watched_malloc(size);
  return reinterpret_cast<decltype(&wrap_malloc)>(known)(size);
}

OV_WRAP(void*, calloc, std::size_t count, std::size_t size) {
  void* const known = known_next(Hook::of_calloc);
  if (count * size >= least_watched_block || known == nullptr) [[unlikely]]
    return watched_calloc(count, size);
  return reinterpret_cast<decltype(&wrap_calloc)>(known)(count, size);
}

OV_WRAP(void*, aligned_alloc, std::size_t alignment, std::size_t size) {
  if (is_sanitized()) return OV_NEXT(aligned_alloc)(alignment, size);
  return noted(OV_NEXT(aligned_alloc)(alignment, size), size, Hook::of_aligned_alloc);
}

OV_WRAP(int, posix_memalign, void** block, std::size_t alignment, std::size_t size) {
  if (is_sanitized()) return OV_NEXT(posix_memalign)(block, alignment, size);
  const int error = OV_NEXT(posix_memalign)(block, alignment, size);
  if (error == 0) noted(*block, size, Hook::of_posix_memalign);
  return error;
}

}  // namespace ov::interposer
