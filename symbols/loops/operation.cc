#include "symbols/loops/operation.h"

#include <elf.h>

namespace ov::symbols {

const InstructionSet* instruction_set(unsigned machine) {
  if (machine == EM_X86_64) return &x86_64_instructions();
  if (machine == EM_AARCH64) return &aarch64_instructions();
  return nullptr;
}

}  // namespace ov::symbols
