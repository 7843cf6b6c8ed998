#if defined(__x86_64__)

#include <algorithm>

#include "interposer/tail_call.h"
#include "sampler/unwind/decode_x86_64.h"
#include "sampler/unwind/scan.h"

namespace ov::interposer {
namespace {

using sampler::MemoryReader;
using sampler::arch::decode_x86;
using sampler::arch::X86Instruction;

// Where the code at an address leads, if it is a jump through the global offset table. Else the address.
std::uint64_t past_stub(std::uint64_t address, MemoryReader& memory) {
  X86Instruction first = decode_x86(address, memory);
  if (first.map == 1 && first.opcode == 0x1e) first = decode_x86(first.next, memory);  // endbr64
  if (first.map == 0 && first.opcode == 0xff && first.extension == 4 && first.is_pc_relative)
    memory.read(first.next + first.displacement, address);
  return address;
}

}  // namespace

std::uint64_t construct_behind(std::uint64_t call, std::uint64_t fork_function) {
  constexpr int max_instructions = 2000;
  MemoryReader memory;
  const std::uint64_t callee = past_stub(sampler::arch::call_before(call + 1, memory).value_or(0), memory);
  if (callee == 0 || callee == fork_function) return call;
  // The function ends at a jump or return that no branch so far has gone past.
  std::uint64_t address = callee, furthest = callee;
  for (int count = 0; count < max_instructions; ++count) {
    const X86Instruction next = decode_x86(address, memory);
    if (next.next == 0) break;
    const int opcode = next.is_vector ? -1 : next.map << 8 | next.opcode;
    const bool jumps = opcode == 0xe9 || opcode == 0xeb,
               branches = opcode >> 4 == 0x07 || opcode >> 4 == 0x18;
    const std::uint64_t target = jumps || branches ? next.next + next.immediate : address;
    if (past_stub(target, memory) == fork_function) return next.next - 1;
    if (branches || opcode == 0xeb) furthest = std::max(furthest, target);
    address = next.next;
    if ((jumps || opcode == 0xc3) && address > furthest) break;
  }
  return call;
}

}  // namespace ov::interposer

#endif
