#include "interposer/redirect.h"

#include <sys/auxv.h>
#include <sys/mman.h>

#include <utility>

#include "interposer/dynamic_section.h"
#include "sampler/system.h"

namespace ov::interposer {
namespace {

// Writes words of one loaded object. A read-only part is made writable for as long as this lives.
class ObjectWriter {
 public:
  explicit ObjectWriter(const LoadedObject& object) : object_(object) {}
  ObjectWriter(const ObjectWriter&) = delete;
  ~ObjectWriter() { protect_again(); }

  // Does nothing where the system forbids it.
  void write(const void* slot, std::uint64_t word) {
    const auto address = reinterpret_cast<std::uint64_t>(slot);
    const std::uint64_t page = address & ~(page_size_ - 1);
    if (page != open_page_) {
      protect_again();
      const int protection = protection_of(address);
      if ((protection & PROT_WRITE) == 0) {
        if (sampler::system_call(SYS_mprotect, page, page_size_, protection | PROT_WRITE) != 0) return;
        open_page_ = page;
        own_protection_ = protection;
      }
    }
    __atomic_store_n(reinterpret_cast<std::uint64_t*>(address), word, __ATOMIC_RELEASE);
  }

 private:
  int protection_of(std::uint64_t address) const {
    int protection = PROT_READ;
    for (const Elf64_Phdr& segment :
         std::span(static_cast<const Elf64_Phdr*>(object_.segments), object_.segment_count)) {
      const std::uint64_t start = object_.bias + segment.p_vaddr, end = start + segment.p_memsz;
      // The loader protects the whole pages that it has relocated.
      if (segment.p_type == PT_GNU_RELRO && address >= (start & ~(page_size_ - 1)) &&
          address < (end & ~(page_size_ - 1)))
        return PROT_READ;
      if (segment.p_type == PT_LOAD && address >= start && address < end)
        protection |= (segment.p_flags & PF_W ? PROT_WRITE : 0) | (segment.p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
  }

  void protect_again() {
    if (open_page_ != 0)
      sampler::system_call(SYS_mprotect, std::exchange(open_page_, 0), page_size_, own_protection_);
  }

  const LoadedObject& object_;
  const std::uint64_t page_size_ = getauxval(AT_PAGESZ);
  std::uint64_t open_page_ = 0;
  int own_protection_ = 0;
};

}  // namespace

void redirect(const LoadedObject& library, std::span<const Redirection> redirections) {
  {
    ObjectWriter writer(library);
    // The loader adds the bias to a symbol's value, and the sum may wrap.
    for (const Redirection& each : redirections) {
      writer.write(&DynamicSection(library).symbol(each.name)->st_value,
                   reinterpret_cast<std::uint64_t>(each.wrapper) - library.bias);
    }
  }
  for_each_object([&](const LoadedObject& object) {
    ObjectWriter writer(object);
    const DynamicSection references(object);
    references.for_each_reference([&](const char* name, const void* const* slot) {
      const auto target = reinterpret_cast<std::uint64_t>(*slot);
      if (target < library.low || target >= library.high) return;
      for (const Redirection& each : redirections) {
        if (*slot == each.function && name == each.name)
          writer.write(slot, reinterpret_cast<std::uint64_t>(each.wrapper));
      }
    });
  });
}

void redirect_pointers_near(const LoadedObject& library, const void* slot, std::size_t distance,
                            std::span<const Redirection> redirections) {
  const auto middle = reinterpret_cast<std::uint64_t>(slot);
  ObjectWriter writer(library);
  for (const Elf64_Phdr& segment :
       std::span(static_cast<const Elf64_Phdr*>(library.segments), library.segment_count)) {
    const std::uint64_t start = library.bias + segment.p_vaddr, end = start + segment.p_filesz;
    if (segment.p_type != PT_LOAD || middle < start || middle >= end) continue;
    const auto* const words = static_cast<void* const*>(slot);
    for (const auto& word :
         std::span(words - std::min<std::size_t>(distance, middle - start) / sizeof(void*),
                   words + std::min<std::size_t>(distance, end - middle) / sizeof(void*))) {
      const auto found = std::ranges::find(redirections, word, &Redirection::function);
      if (found != redirections.end()) writer.write(&word, reinterpret_cast<std::uint64_t>(found->wrapper));
    }
  }
}

void rebind(const LoadedObject& object, std::string_view name, void* wrapper) {
  ObjectWriter writer(object);
  DynamicSection(object).for_each_reference([&](const char* other, const void* const* slot) {
    if (other == name) writer.write(slot, reinterpret_cast<std::uint64_t>(wrapper));
  });
}

}  // namespace ov::interposer
