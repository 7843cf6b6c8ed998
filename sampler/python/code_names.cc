#include "sampler/python/code_names.h"

#include "sampler/names/table.h"
#include "sampler/system.h"

namespace ov::sampler::python {
namespace {

// The lines past this much of a table are unknown. It covers some 30,000 lines of one function or module.
constexpr std::uint64_t longest_line_table = 1 << 20;
// How much of a line table each walk compares, besides its size.
constexpr std::uint32_t compared_line_bytes = 64;

struct Bytes {
  std::uint64_t address = 0;  // 0 if the object makes no sense.
  std::uint32_t size = 0;
  std::uint8_t width = 0;
};

// Stands for a Memory where every object is known to be alive, and nothing need be noted for a later copy.
struct DirectMemory {
  const char* view(std::uint64_t address, std::size_t, Known) {
    return reinterpret_cast<const char*>(address);
  }
};

[[gnu::always_inline]] inline Bytes characters_of(std::uint64_t string, Known known, const Layout& layout,
                                                  auto& memory) {
  const char* header = memory.view(string, layout.ascii_data, known);
  if (header == nullptr) return {};
  const std::uint32_t state = load<std::uint32_t>(header, layout.string_state) >> layout.string_kind_bit;
  const std::uint8_t width = state & 7;
  const bool is_compact = (state & 8) != 0, is_ascii = (state & 16) != 0;
  if (width != 1 && width != 2 && width != 4) return {};
  const auto size = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(load_word(header, layout.string_length) * width, Memory::longest_view));
  if (is_compact) return {string + (is_ascii ? layout.ascii_data : layout.compact_data), size, width};
  // An instance of a subclass of str points to its characters.
  header = memory.view(string + layout.compact_data, 8, known);
  return {header != nullptr ? load_word(header, 0) : 0, size, width};
}

// 0 if the bytes are not there. They start on a word, so the last word is on the page of the last byte.
[[gnu::always_inline]] inline std::uint64_t hash_of(const Bytes& bytes, Known known, auto& memory) {
  if (bytes.address == 0) return 0;
  std::uint64_t hash = bytes.size * 8 + bytes.width;
  if (bytes.size == 0) return hash | 1;
  const char* const data = memory.view(bytes.address, (bytes.size + 7) & ~7U, known);
  if (data == nullptr) return 0;
  std::uint32_t done = 0;
  for (; done + 8 < bytes.size; done += 8) hash = hash_word(hash, load_word(data, done));
  return hash_word(hash, load_word(data, done) << 8 * (done + 8 - bytes.size)) | 1;
}

// PyCode_Type's symbol can't be used: an executable that embeds the interpreter may hold the copy in use.
bool is_code_type(std::uint64_t type, Interpreter& interpreter) {
  const std::uint64_t known = interpreter.code_type.load(std::memory_order_relaxed);
  if (known != 0) return type == known;
  std::uint64_t name_at = 0;
  char name[5];
  if (!copy_safely(&name_at, type + interpreter.layout.object_size + 8, sizeof name_at) ||
      !copy_safely(name, name_at, sizeof name) || std::string_view(name, 4) != "code" || name[4] != '\0') {
    return false;
  }
  interpreter.code_type.store(type, std::memory_order_relaxed);
  return true;
}

// The fields of a code object that its record is made from.
struct CodeFields {
  std::uint64_t name, file, lines;
  std::uint32_t first_line;
};

LineTable line_table_of(const Layout& layout) {
  if (layout.minor == 9) return LineTable::python_3_9;
  return layout.minor == 10 ? LineTable::python_3_10 : LineTable::python_3_11;
}

// Finds or adds the record. Code that is compiled again from the same source shares one.
[[gnu::noinline]] bool make_record(const CodeFields& code, std::uint64_t key, const Layout& layout,
                                   Memory& memory, Segment& segment, std::uint32_t& record) {
  const char* const table = memory.view(code.lines, layout.bytes_data, Known::no);
  if (table == nullptr) return false;
  const Bytes lines{
      code.lines + layout.bytes_data,
      static_cast<std::uint32_t>(std::min(load_word(table, layout.object_size), longest_line_table))};
  for (std::uint32_t done = 0; done < lines.size; done += Memory::longest_view) {
    const Bytes part{lines.address + done, std::min<std::uint32_t>(lines.size - done, Memory::longest_view)};
    const std::uint64_t hash = hash_of(part, Known::no, memory);
    if (hash == 0) return false;
    key = hash_word(key, hash);
  }
  record = find_name(segment, key);
  if (record != 0) return true;

  const Bytes name = characters_of(code.name, Known::no, layout, memory);
  const Bytes file = characters_of(code.file, Known::no, layout, memory);
  const NewName added =
      reserve_name(segment, {NamedFrameKind::python, line_table_of(layout), name.width, file.width,
                             code.first_line, name.size, file.size, lines.size});
  if (added.bytes == nullptr) return true;
  char* to = added.bytes;
  for (const Bytes& bytes : {name, file, lines}) {
    for (std::uint32_t done = 0; done < bytes.size; done += Memory::longest_view) {
      const std::size_t size = std::min<std::size_t>(bytes.size - done, Memory::longest_view);
      const char* const from = memory.view(bytes.address + done, size, Known::no);
      if (from == nullptr) return false;
      std::memcpy(to, from, size);
      to += size;
    }
  }
  record = publish_name(segment, added, key);
  return true;
}

}  // namespace

template <class Viewer>
[[gnu::always_inline]] inline const Code* CodeNames::identify_through(Viewer& viewer, std::uint64_t address,
                                                                      Known known, Interpreter& interpreter,
                                                                      Memory& memory, Segment& segment) {
  const Layout& layout = interpreter.layout;
  const char* const object = viewer.view(address, layout.code_lines + 8, known);
  if (object == nullptr || !is_code_type(load_word(object, layout.object_type), interpreter)) return nullptr;
  const CodeFields code{load_word(object, layout.code_name), load_word(object, layout.code_file),
                        load_word(object, layout.code_lines),
                        load<std::uint32_t>(object, layout.code_first_line)};
  const std::uint32_t units = layout.has_data_stack() ? load<std::uint32_t>(object, layout.object_size) : 0;

  // For the next walk's prefetch.
  if constexpr (std::is_same_v<Viewer, DirectMemory>) {
    memory.note(reinterpret_cast<std::uint64_t>(sets_[set_of(address)]), sizeof sets_[0]);
    memory.note(address, layout.code_lines + 8);
    memory.note(code.name, layout.ascii_data + 8);
    memory.note(code.lines, layout.bytes_data + 8);
  }
  if (code.file != last_file_ || last_file_ == 0) {
    last_file_ = code.file;
    last_file_hash_ = hash_of(characters_of(code.file, known, layout, viewer), known, viewer);
  }
  const std::uint64_t name_hash = hash_of(characters_of(code.name, known, layout, viewer), known, viewer);
  if (name_hash == 0 || last_file_hash_ == 0) return nullptr;
  const std::uint64_t key =
      hash_word(hash_word(name_hash, std::uint64_t{code.first_line} << 32 | units), last_file_hash_);
  // Code that exec compiled can differ from the last at this address in its lines alone.
  const char* const table = viewer.view(code.lines, layout.bytes_data, known);
  if (table == nullptr) return nullptr;
  const auto table_size = load<std::uint32_t>(table, layout.object_size);
  const Bytes table_start{code.lines + layout.bytes_data, std::min(table_size, compared_line_bytes)};
  const std::uint64_t fingerprint = hash_word(key + table_size, hash_of(table_start, known, viewer));

  Code* const pair = sets_[set_of(address)];
  Code& entry = pair[pair[1].address == address ? 1 : 0];
  if (entry.address == address && entry.fingerprint == fingerprint) return &entry;

  std::uint32_t record = 0;
  if (!make_record(code, key, layout, memory, segment, record)) return nullptr;
  if (entry.address != address) pair[1] = pair[0];
  entry = {address, fingerprint, record, units, code.name == code.file && code.first_line == 0};
  return &entry;
}

const Code* CodeNames::identify(std::uint64_t address, Known known, Interpreter& interpreter, Memory& memory,
                                Segment& segment) {
  if (DirectMemory direct; known == Known::alive && memory.never_copies())
    return identify_through(direct, address, known, interpreter, memory, segment);
  return identify_through(memory, address, known, interpreter, memory, segment);
}

}  // namespace ov::sampler::python
