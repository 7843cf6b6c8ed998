// In assembly, so that what is measured doesn't depend on the compiler.
#pragma once

#include <algorithm>

namespace ov::analysis {

inline unsigned usable_vector_bits(unsigned bits) {
  return std::min(bits, __builtin_cpu_supports("avx512f") ? 512U
                        : __builtin_cpu_supports("avx")   ? 256U
                                                          : 128U);
}

#define OV_VECTOR_REGISTERS                                                                                  \
  "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", \
      "xmm13", "xmm14", "xmm15"

// Twelve independent chains, which is more than any core needs to keep its units busy.
#define OV_TWELVE(instruction)                                                     \
  asm volatile(                                                                    \
      ".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12; xorps %%xmm\\r, %%xmm\\r; .endr;"      \
      "1: .irp r,0,1,2,3,4,5,6,7,8,9,10,11;" instruction "; .endr; dec %0; jnz 1b" \
      : "+r"(rounds)                                                               \
      :                                                                            \
      : "cc", OV_VECTOR_REGISTERS)

// Returns the FLOPs. 64 bits means scalar.
inline double run_fused(long rounds, unsigned bits) {
  const double flops = 12.0 * static_cast<double>(rounds) * bits / 64;
  if (!__builtin_cpu_supports("fma")) {
    if (bits == 64) OV_TWELVE("mulsd %%xmm12, %%xmm\\r; addsd %%xmm12, %%xmm\\r");
    if (bits == 128) OV_TWELVE("mulpd %%xmm12, %%xmm\\r; addpd %%xmm12, %%xmm\\r");
    if (bits == 256) OV_TWELVE("vmulpd %%ymm12, %%ymm\\r, %%ymm\\r; vaddpd %%ymm12, %%ymm\\r, %%ymm\\r");
    return 2 * flops;
  }
  if (bits == 64) OV_TWELVE("vfmadd231sd %%xmm12, %%xmm12, %%xmm\\r");
  if (bits == 128) OV_TWELVE("vfmadd231pd %%xmm12, %%xmm12, %%xmm\\r");
  if (bits == 256) OV_TWELVE("vfmadd231pd %%ymm12, %%ymm12, %%ymm\\r");
  if (bits == 512) OV_TWELVE("vfmadd231pd %%zmm12, %%zmm12, %%zmm\\r");
  asm volatile("vzeroupper" ::: OV_VECTOR_REGISTERS);
  return 2 * flops;
}

#define OV_READ(load, bytes, target)                                                                    \
  asm volatile("1: .set at, 0; .rept 256 / " bytes ";" load " at(%0), " target "; .set at, at + " bytes \
               "; .endr; add $256, %0; cmp %1, %0; jb 1b"                                               \
               : "+&r"(start)                                                                           \
               : "r"(end)                                                                               \
               : "cc", "memory", "xmm0")

// Reads whole, aligned blocks of 256 bytes.
inline void read_blocks(const char* start, const char* end, unsigned bits) {
  if (bits == 128) OV_READ("movapd", "16", "%%xmm0");
  if (bits == 256) OV_READ("vmovapd", "32", "%%ymm0");
  if (bits == 512) OV_READ("vmovapd", "64", "%%zmm0");
  if (bits > 128) asm volatile("vzeroupper" ::: OV_VECTOR_REGISTERS);
}

#undef OV_READ
#undef OV_TWELVE
#undef OV_VECTOR_REGISTERS

}  // namespace ov::analysis
