// The decoders against objdump, over whole libraries.
#include <charconv>

#include "symbols/architecture.h"
#include "tests/unit/symbols/support.h"

namespace ov::symbols {
namespace {

struct Disassembled {
  Address address = 0;
  std::string_view text;
};

Address hexadecimal_at(std::string_view text) {
  Address value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value, 16);
  return value;
}

// Where objdump says that a direct jump or call goes, or zero.
Address printed_target(std::string_view text, unsigned machine) {
  const std::size_t label = text.find(" <");
  const bool mere_address =
      machine == EM_X86_64 ? text.find('#') < label : text.starts_with("adr") || text.starts_with("ldr");
  if (label == std::string_view::npos || mere_address) return 0;
  return hexadecimal_at(text.substr(text.find_last_of(" \t", label - 1) + 1));
}

unsigned printed_vector_bits(std::string_view text) {
  const auto has = [&](std::string_view name) { return text.find(name) != std::string_view::npos; };
  return has("%zmm") ? 512 : has("%ymm") ? 256 : 128;
}

bool agrees(const Instruction& ours, std::string_view text, Address next, unsigned machine) {
  const bool direct = ours.jumps() || ours.flow == Flow::call;
  if (ours.end() != next || (direct ? ours.target : 0) != printed_target(text, machine)) return false;
  if (text.starts_with("ret") && ours.flow != Flow::leave) return false;
  if (machine == EM_AARCH64) {
    return text.starts_with("br\t") == (ours.flow == Flow::indirect_jump) &&
           text.starts_with("b\t") == (ours.flow == Flow::jump) &&
           (text.starts_with("bl\t") || text.starts_with("blr\t")) == (ours.flow == Flow::call);
  }
  if (text.starts_with("vmulpd") && ours.vector_bits == 0) return false;
  if (text.starts_with("mulsd") && (!ours.arithmetic || ours.vector_bits != 0)) return false;
  return ours.vector_bits == 0 || ours.vector_bits == printed_vector_bits(text);
}

struct Decoder : SymbolsTest, testing::WithParamInterface<std::pair<std::string, std::string>> {};

TEST_P(Decoder, AgreesWithObjdump) {
  const auto& [target, path] = GetParam();
  SKIP_UNLESS(std::filesystem::exists(path) && has_tool(target + "-linux-gnu-objdump"),
              path + " and its objdump");
  const auto file = ElfFile::open(path);
  const Architecture& architecture = *Architecture::of(*file);
  const std::string listing = run(target + "-linux-gnu-objdump -dz --no-show-raw-insn -j .text " + path);

  std::size_t compared = 0;
  Disassembled previous;
  for (std::string_view rest = listing; !rest.empty(); rest.remove_prefix(rest.find('\n') + 1)) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    const std::size_t colon = line.find(":\t");
    if (colon == std::string_view::npos) continue;
    const Disassembled current{hexadecimal_at(line.substr(line.find_first_not_of(' '))),
                               line.substr(colon + 2)};
    // objdump joins fwait to the x87 instruction after it.
    if (previous.address != 0 && !(previous.text.starts_with('f') && file->at(previous.address)[0] == 0x9b)) {
      const Instruction ours = architecture.decode(file->at(previous.address), previous.address);
      ASSERT_TRUE(agrees(ours, previous.text, current.address, file->machine()))
          << std::hex << previous.address << ": " << previous.text;
      ++compared;
    }
    previous = current;
  }
  EXPECT_GT(compared, 10'000);
}

INSTANTIATE_TEST_SUITE_P(Libraries, Decoder,
                         testing::Values(std::pair("x86_64", "/usr/lib/x86_64-linux-gnu/libc.so.6"),
                                         std::pair("x86_64", "/usr/lib/x86_64-linux-gnu/libmvec.so.1"),
                                         std::pair("x86_64", "/usr/lib/x86_64-linux-gnu/liblammps.so.0"),
                                         std::pair("aarch64", "/usr/aarch64-linux-gnu/lib/libc.so.6")));

}  // namespace
}  // namespace ov::symbols
