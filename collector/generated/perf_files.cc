#include "collector/generated/perf_files.h"

#include <cstring>
#include <utility>

#include "base/text.h"

namespace ov::collector {
namespace {

constexpr std::uint32_t jitdump_magic = 0x4A695444;
enum JitDumpRecord : std::uint32_t { jit_code_load, jit_code_move, jit_debug_info };

// 0 past the end.
template <class Value>
Value value_at(std::string_view bytes, std::size_t offset) {
  Value value = 0;
  if (offset + sizeof value <= bytes.size()) std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view bytes_from(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

std::optional<std::uint64_t> take_hexadecimal(std::string_view& line) {
  std::string_view word = take_until(line, ' ');
  if (word.starts_with("0x")) word.remove_prefix(2);
  line = bytes_from(line, line.find_first_not_of(' '));
  return parse_integer<std::uint64_t>(word, 16);
}

}  // namespace

std::size_t PerfMapReader::read(std::string_view bytes, CodeMap& code) {
  const std::size_t used = bytes.rfind('\n') + 1;
  for (std::string_view rest = bytes.substr(0, used); !rest.empty();) {
    std::string_view line = take_until(rest, '\n');
    const std::optional<std::uint64_t> address = take_hexadecimal(line);
    const std::optional<std::uint64_t> size = take_hexadecimal(line);
    if (address && size) code.add(*address, {.size = *size, .symbol = std::string(line)});
  }
  return used;
}

// The code's address and the number of entries. Each has an address, a line, a column and a file's name.
void JitDumpReader::read_lines(std::string_view body) {
  described_address_ = value_at<std::uint64_t>(body, 0);
  described_ = {};
  auto count = value_at<std::uint64_t>(body, 8);
  for (body = bytes_from(body, 16); count > 0 && body.size() > 16; --count) {
    const std::uint64_t offset = value_at<std::uint64_t>(body, 0) - described_address_;
    const auto line = value_at<std::uint32_t>(body, 8);
    body.remove_prefix(16);
    const std::string_view file = take_until(body, '\0');
    if (described_.lines.empty()) described_.file = file;
    // Code that was inlined from another file stays on the line before it. "\xff" repeats the last file.
    if (file == described_.file || file == "\xff") described_.lines[offset] = line;
  }
}

std::size_t JitDumpReader::read(std::string_view bytes, CodeMap& code) {
  constexpr std::size_t prefix = 16;  // The record's kind, size and time.
  std::string_view rest = bytes;
  if (!has_header_) {
    const auto size = value_at<std::uint32_t>(rest, 8);
    if (value_at<std::uint32_t>(rest, 0) != jitdump_magic || size < prefix || size > rest.size()) return 0;
    rest.remove_prefix(size);
    has_header_ = true;
  }
  for (std::uint32_t size = 0; size = value_at<std::uint32_t>(rest, 4), size >= prefix && size <= rest.size();
       rest.remove_prefix(size)) {
    const std::string_view body = rest.substr(prefix, size - prefix);
    const auto kind = value_at<std::uint32_t>(rest, 0);
    const auto address = value_at<std::uint64_t>(body, 16);
    if (kind == jit_debug_info) read_lines(body);
    if (kind == jit_code_move) code.move(address, value_at<std::uint64_t>(body, 24));
    if (kind != jit_code_load) continue;
    GeneratedFunction function =
        address == described_address_ ? std::exchange(described_, {}) : GeneratedFunction();
    function.size = value_at<std::uint64_t>(body, 24);
    std::string_view name = bytes_from(body, 40);
    function.symbol = take_until(name, '\0');
    code.add(address, std::move(function));
  }
  return bytes.size() - rest.size();
}

}  // namespace ov::collector
