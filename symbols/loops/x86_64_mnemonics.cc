#include "symbols/loops/x86_64_mnemonics.h"

#include <Zydis/Zydis.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace ov::symbols {
namespace {

struct MnemonicStem {
  std::string_view stem;
  Work work;
};

constexpr MnemonicStem x87_stems[] = {
    {"fadd", Work::add},          {"fsub", Work::add},       {"fiadd", Work::add},   {"fisub", Work::add},
    {"fmul", Work::multiply},     {"fimul", Work::multiply}, {"fdiv", Work::divide}, {"fidiv", Work::divide},
    {"fsqrt", Work::square_root}, {"fld", Work::move},       {"fst", Work::move},    {"f", Work::convert}};

// Without the `v` of AVX. The first that matches holds.
constexpr MnemonicStem sse_stems[] = {{"add", Work::add},
                                      {"sub", Work::add},
                                      {"hadd", Work::add},
                                      {"hsub", Work::add},
                                      {"mul", Work::multiply},
                                      {"fmadd", Work::fused},
                                      {"fmsub", Work::fused},
                                      {"fnmadd", Work::fused},
                                      {"fnmsub", Work::fused},
                                      {"dp", Work::fused},
                                      {"div", Work::divide},
                                      {"sqrt", Work::square_root},
                                      {"min", Work::convert},
                                      {"max", Work::convert},
                                      {"rcp", Work::convert},
                                      {"rsqrt", Work::convert},
                                      {"cmp", Work::convert},
                                      {"comi", Work::convert},
                                      {"ucomi", Work::convert},
                                      {"round", Work::convert},
                                      {"rndscale", Work::convert},
                                      {"scalef", Work::convert},
                                      {"get", Work::convert},
                                      {"cvt", Work::convert},
                                      {"pmovsx", Work::convert},
                                      {"pmovzx", Work::convert},
                                      {"movhlps", Work::shuffle},
                                      {"movlhps", Work::shuffle},
                                      {"mov", Work::move},
                                      {"lddqu", Work::move},
                                      {"maskmov", Work::move},
                                      {"pmaskmov", Work::move},
                                      {"broadcast", Work::move},
                                      {"pbroadcast", Work::move},
                                      {"gather", Work::move},
                                      {"pgather", Work::move},
                                      {"scatter", Work::move},
                                      {"pscatter", Work::move},
                                      {"insert", Work::move},
                                      {"extract", Work::move},
                                      {"padd", Work::vector_integer},
                                      {"psub", Work::vector_integer},
                                      {"pmul", Work::vector_integer},
                                      {"pmin", Work::vector_integer},
                                      {"pmax", Work::vector_integer},
                                      {"pcmp", Work::vector_integer},
                                      {"psll", Work::vector_integer},
                                      {"psr", Work::vector_integer},
                                      {"pabs", Work::vector_integer}};

std::uint8_t suffix_bytes(std::string_view letters, char letter) {
  const std::size_t position = letters.find(letter);
  return position == std::string_view::npos ? 0 : 1 << position;
}

X86Mnemonic read_mnemonic(std::string_view name) {
  const auto begins = [&](const MnemonicStem& each) { return name.starts_with(each.stem); };
  if (const auto* x87 = std::ranges::find_if(x87_stems, begins); x87 != std::end(x87_stems))
    return {.work = x87->work, .element_bytes = 8, .is_packed = false};
  if (name.starts_with('v')) name.remove_prefix(1);
  X86Mnemonic result;
  if (name.size() < 3) return result;
  if (const auto* sse = std::ranges::find_if(sse_stems, begins); sse != std::end(sse_stems))
    result.work = sse->work;
  result.addend_position = name.find("132") != std::string_view::npos   ? 1
                           : name.find("213") != std::string_view::npos ? 2
                                                                        : 0;
  result.clears_with_itself = name.starts_with("xor") || name.starts_with("pxor");
  if (name.find("gatherq") != std::string_view::npos || name.find("scatterq") != std::string_view::npos)
    result.index_bytes = 8;
  if (result.work == Work::vector_integer) {
    result.element_bytes = suffix_bytes("bwdq", name.back());
    return result;
  }
  if (name.starts_with("pmovsx") || name.starts_with("pmovzx")) {
    result.element_bytes = suffix_bytes("bwdq", name[name.size() - 2]);
    return result;
  }
  // A conversion is named from2to, and is described by what it reads.
  const bool converts = name.starts_with("cvt");
  if (converts) name = name.substr(0, name.find('2'));
  const char shape = name[name.size() - 2];
  result.is_packed = shape != 's';
  const bool is_typed = result.work >= Work::convert || (result.work == Work::move && shape == 's') ||
                        name.ends_with("pd") || name == "movddup";
  if (is_typed) result.element_bytes = suffix_bytes(" hsd", name == "movddup" ? 'd' : name.back());
  if (converts && name.ends_with("dq")) result.element_bytes = name.ends_with("qq") ? 8 : 4;
  if (name.starts_with("insert") || name.starts_with("extract")) result.element_bytes = 0;
  return result;
}

}  // namespace

const X86Mnemonic& x86_mnemonic(unsigned mnemonic) {
  static const auto table = [] {
    std::array<X86Mnemonic, ZYDIS_MNEMONIC_MAX_VALUE + 1> made;
    for (std::size_t each = 0; each < made.size(); ++each) {
      if (const char* name = ZydisMnemonicGetString(static_cast<ZydisMnemonic>(each)))
        made[each] = read_mnemonic(name);
    }
    return made;
  }();
  return table[mnemonic];
}

}  // namespace ov::symbols
