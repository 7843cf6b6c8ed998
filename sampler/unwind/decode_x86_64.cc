#if defined(__x86_64__)

#include "sampler/unwind/decode_x86_64.h"

#include <string_view>

namespace ov::sampler::arch {
namespace {

// What follows each opcode, 16 opcodes to a line:
//   .  nothing            m  ModRM                 x  it is invalid, or a prefix
//   b  1 byte             B  ModRM and 1 byte      w  2 bytes       e  3 bytes       d  4 bytes
//   z  2 or 4 bytes       Z  ModRM and 2 or 4      v  2, 4 or 8     a  an address
//   t  ModRM, and an immediate only if the instruction is `test`
// clang-format off
constexpr std::string_view operands[2] = {
    "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx" "mmmmbzxxmmmmbzxx"
    "xxxxxxxxxxxxxxxx" "................" "xxxmxxxxzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZe.w..bx." "mmmmxxx.mmmmmmmm" "bbbbbbbbddxb...." "x.xx..tt......mm",

    "mmmmx.....x.xm.B" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "......x.xxxxxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "dddddddddddddddd" "mmmmmmmmmmmmmmmm" "...mBmxx...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm"};
// clang-format on

bool is_legacy_prefix(std::uint8_t byte) {
  return (byte & 0xe7) == 0x26 || (byte & 0xfc) == 0x64 || byte == 0xf0 || byte == 0xf2 || byte == 0xf3;
}

std::int64_t take_signed(ByteCursor& bytes, int size) {
  if (size == 1) return bytes.take<std::int8_t>();
  if (size == 2) return bytes.take<std::int16_t>();
  if (size == 4) return bytes.take<std::int32_t>();
  if (size == 8) return bytes.take<std::int64_t>();
  bytes.skip(size);
  return 0;
}

void take_modrm(ByteCursor& bytes, int rex, X86Instruction& result) {
  const std::uint8_t modrm = bytes.byte();
  const int mode = modrm >> 6;
  result.extension = modrm >> 3 & 7;
  result.reg = result.extension | (rex & 4) << 1;
  result.is_memory = mode != 3;
  int base = modrm & 7;
  result.is_pc_relative = mode == 0 && base == 5;
  bool has_index = false;
  if (result.is_memory && base == 4) {
    const std::uint8_t sib = bytes.byte();
    base = sib & 7;
    has_index = (sib >> 3 & 7) != 4 || (rex & 2) != 0;
  }
  const bool has_no_base = mode == 0 && base == 5;
  result.base = has_index || has_no_base ? X86Instruction::no_register : base | (rex & 1) << 3;
  result.displacement = take_signed(bytes, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

}  // namespace

X86Instruction decode_x86(std::uint64_t address, MemoryReader& code) {
  ByteCursor bytes(code, address, address + 15);
  X86Instruction result;
  bool is_short = false, has_short_address = false;
  int rex = 0;
  std::uint8_t byte = bytes.byte();
  for (; is_legacy_prefix(byte) || byte >> 4 == 4; byte = bytes.byte()) {
    is_short = is_short || byte == 0x66;
    has_short_address = has_short_address || byte == 0x67;
    rex = byte >> 4 == 4 ? byte : 0;
  }
  result.is_wide = (rex & 8) != 0;
  result.is_vector = byte == 0xc4 || byte == 0xc5 || byte == 0x62;
  if (result.is_vector) {
    const std::uint8_t first = bytes.byte();
    result.map = byte == 0xc5 ? 1 : first & 7;
    bytes.skip(byte == 0xc5 ? 0 : byte == 0xc4 ? 1 : 2);
    byte = bytes.byte();
    if (result.map == 0 || result.map == 4) return {};
  } else if (byte == 0x0f) {
    byte = bytes.byte();
    result.map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
    if (result.map > 1) byte = bytes.byte();
  }
  result.opcode = byte;
  result.opcode_register = (byte & 7) | (rex & 1) << 3;

  const char form = result.map < 2 ? operands[result.map][byte] : result.map == 3 ? 'B' : 'm';
  if (form == 'm' || form == 'B' || form == 'Z' || form == 't') take_modrm(bytes, rex, result);
  const int word = is_short && !result.is_wide ? 2 : 4;
  int size = 0;
  switch (form) {
    case 'x':
      return {};
    case 'b':
    case 'B':
      size = 1;
      break;
    case 'w':
      size = 2;
      break;
    case 'e':
      size = 3;
      break;
    case 'd':
      size = 4;
      break;
    case 'z':
    case 'Z':
      size = word;
      break;
    case 'v':
      size = result.is_wide ? 8 : word;
      break;
    case 'a':
      size = has_short_address ? 4 : 8;
      break;
    case 't':
      size = result.extension > 1 ? 0 : byte == 0xf6 ? 1 : word;
      break;
    default:
      break;
  }
  result.immediate = take_signed(bytes, size);
  if (!bytes.failed()) result.next = bytes.at();
  return result;
}

}  // namespace ov::sampler::arch

#endif
