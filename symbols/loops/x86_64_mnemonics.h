// What the name of an x87, SSE or AVX instruction says about its work.
#pragma once

#include "symbols/loops/operation.h"

namespace ov::symbols {

struct X86Mnemonic {
  Work work = Work::shuffle;
  std::uint8_t element_bytes = 0;
  std::uint8_t index_bytes = 4;  // Of a gather or scatter.
  bool is_packed = true;
  std::uint8_t addend_position = 0;  // Among the operands of a fused operation, from its destination.
  bool clears_with_itself = false;   // As `xorps %xmm0, %xmm0` does, which waits for nothing.
};

// `mnemonic` is a ZydisMnemonic.
const X86Mnemonic& x86_mnemonic(unsigned mnemonic);

}  // namespace ov::symbols
