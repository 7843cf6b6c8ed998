// Data only. docs/events.md says where the weights come from.
#include "collector/events/presets.h"

namespace ov::collector {
namespace {

// The kernel maps these to each processor's own events.
constexpr PresetEvent ipc_events[] = {{"cycles"}, {"instructions"}};
constexpr PresetEvent cache_events[] = {{"cache-references"}, {"cache-misses"}};
constexpr PresetEvent branch_events[] = {{"branches"}, {"branch-misses"}};

// Intel counts instructions, a fused multiply-add twice. Masks of one weight share a counter.
constexpr PresetEvent intel_avx512_flops[] = {
    {"FP_ARITH_INST_RETIRED:SCALAR_SINGLE:SCALAR_DOUBLE", 0x03c7, 1},
    {"FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE", 0x04c7, 2},
    {"FP_ARITH_INST_RETIRED:128B_PACKED_SINGLE:256B_PACKED_DOUBLE", 0x18c7, 4},
    {"FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE:512B_PACKED_DOUBLE", 0x60c7, 8},
    {"FP_ARITH_INST_RETIRED:512B_PACKED_SINGLE", 0x80c7, 16},
};
// The same codes, which from Ice Lake on have names of their own.
constexpr PresetEvent intel_icelake_flops[] = {
    {"FP_ARITH_INST_RETIRED:SCALAR", 0x03c7, 1},
    intel_avx512_flops[1],
    {"FP_ARITH_INST_RETIRED:4_FLOPS", 0x18c7, 4},
    {"FP_ARITH_INST_RETIRED:8_FLOPS", 0x60c7, 8},
    intel_avx512_flops[4],
};
constexpr PresetEvent intel_avx2_flops[] = {
    intel_avx512_flops[0],
    intel_avx512_flops[1],
    intel_avx512_flops[2],
    {"FP_ARITH_INST_RETIRED:256B_PACKED_SINGLE", 0x20c7, 8},
};

// AMD and Arm count operations, a fused multiply-add as two.
constexpr PresetEvent zen1_flops[] = {
    {"RETIRED_SSE_AVX_OPERATIONS:SP_ADD_SUB_FLOPS:SP_MULT_FLOPS:SP_DIV_FLOPS:SP_MULT_ADD_FLOPS", 0x0f03, 1},
    {"RETIRED_SSE_AVX_OPERATIONS:DP_ADD_SUB_FLOPS:DP_MULT_FLOPS:DP_DIV_FLOPS:DP_MULT_ADD_FLOPS", 0xf003, 1},
};
constexpr PresetEvent zen2_flops[] = {
    {"RETIRED_SSE_AVX_FLOPS:ADD_SUB_FLOPS:MULT_FLOPS:DIV_FLOPS:MAC_FLOPS", 0x0f03, 1},
};
constexpr PresetEvent neon_sve_flops[] = {
    {"FP_FIXED_OPS_SPEC", 0x80c1, 1},
    {"FP_SCALE_OPS_SPEC", 0x80c0, 1, true},
};

constexpr Preset all_presets[] = {
    {"IPC", "*", "Instructions per cycle", ipc_events},
    {"CACHE", "*", "Cache references and misses, at the level that the kernel picks", cache_events},
    {"BRANCH", "*", "Branches and mispredictions", branch_events},
    // The numbers are Emerald Rapids and Granite Rapids.
    {"FLOPS SSE_AVX_FLOP", "icl icx spr emr gnr GenuineIntel-6-207 GenuineIntel-6-17[34]",
     "Floating-point operations, Intel Ice Lake to Granite Rapids", intel_icelake_flops},
    {"FLOPS SSE_AVX_FLOP", "skl skx clx", "Floating-point operations, Intel Skylake and Cascade Lake",
     intel_avx512_flops},
    {"FLOPS SSE_AVX_FLOP", "bdw bdw_ep", "Floating-point operations, Intel Broadwell", intel_avx2_flops},
    {"FLOPS SSE_AVX_FLOP", "amd64_fam17h amd64_fam17h_zen1", "Floating-point operations, AMD Zen 1",
     zen1_flops},
    {"FLOPS SSE_AVX_FLOP", "amd64_fam*_zen[2-5] AuthenticAMD-2[56]-*",
     "Floating-point operations, AMD Zen 2 to Zen 5", zen2_flops},
    // The numbers are Neoverse V1, N2, V2, V3 and N3.
    {"FLOPS NEON_SVE_FLOP", "arm_v[1-3] arm_n[23] arm_a64fx 0x41-0xd4[09f] 0x41-0xd8[4e]",
     "Floating-point operations, Arm Neoverse with SVE and Fujitsu A64FX", neon_sve_flops},
};

}  // namespace

std::span<const Preset> presets() {
  return all_presets;
}

}  // namespace ov::collector
