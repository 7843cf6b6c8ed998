// In assembly, so that what is measured doesn't depend on the compiler.
#pragma once

#include <sys/prctl.h>

namespace ov::analysis {

// SVE is used only where it is wider than NEON.
inline unsigned usable_vector_bits(unsigned bits) {
  const int state = ::prctl(PR_SVE_GET_VL);
  return bits > 128 && state > 0 ? 8 * (state & PR_SVE_VL_LEN_MASK) : 128;
}

// Twenty independent chains, in registers that calls need not preserve.
#define OV_CHAINS ".irp r,0,1,2,3,4,5,6,16,17,18,19,20,21,22,23,24,25,26,27,28"
#define OV_TWENTY(first, instruction)                                                                     \
  asm volatile(first OV_CHAINS ",7; movi v\\r\\().2d, 0; .endr; 1:" OV_CHAINS ";" instruction             \
                               "; .endr; subs %0, %0, 1; b.ne 1b"                                         \
               : "+r"(rounds)                                                                             \
               :                                                                                          \
               : "cc", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v16", "v17", "v18", "v19", "v20", \
                 "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28")

// Returns the FLOPs. 64 bits means scalar.
inline double run_fused(long rounds, unsigned bits) {
  const double flops = 2 * 20.0 * static_cast<double>(rounds) * bits / 64;
  if (bits == 64) OV_TWENTY("", "fmadd d\\r, d7, d7, d\\r");
  if (bits == 128) OV_TWENTY("", "fmla v\\r\\().2d, v7.2d, v7.2d");
  if (bits > 128) OV_TWENTY(".arch_extension sve; ptrue p0.d;", "fmla z\\r\\().d, p0/m, z7.d, z7.d");
  return flops;
}

#undef OV_TWENTY
#undef OV_CHAINS

// Reads whole, aligned blocks of 256 bytes.
inline void read_blocks(const char* start, const char* end, unsigned bits) {
  if (bits == 256 || bits == 512) {
    asm volatile(
        ".arch_extension sve; 1: .irp n,0,1,2,3; ldr z\\n, [%0, \\n, mul vl]; .endr; addvl %0, %0, 4; cmp "
        "%0, %1; b.lo 1b"
        : "+&r"(start)
        : "r"(end)
        : "cc", "memory", "v0", "v1", "v2", "v3");
    return;
  }
  asm volatile(
      "1: .irp at,0,32,64,96,128,160,192,224; ldp q0, q1, [%0, \\at]; .endr; add %0, %0, 256; cmp %0, %1; "
      "b.lo 1b"
      : "+&r"(start)
      : "r"(end)
      : "cc", "memory", "v0", "v1");
}

}  // namespace ov::analysis
