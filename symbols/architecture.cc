#include "symbols/architecture.h"

namespace ov::symbols {

const Architecture* Architecture::of(const ElfFile& file) {
  if (file.machine() == EM_X86_64) return &x86_64();
  if (file.machine() == EM_AARCH64) return &aarch64();
  return nullptr;
}

void Architecture::decode_range(const ElfFile& file, Range range, std::vector<Instruction>& into) const {
  const Bytes code = slice(file.at(range.start), 0, range.size());
  for (std::size_t offset = 0; offset < code.size(); offset += into.back().length) {
    into.push_back(decode(code.subspan(offset), range.start + offset));
  }
}

}  // namespace ov::symbols
