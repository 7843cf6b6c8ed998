#include "collector/names/frame_names.h"

#include <cstring>
#include <filesystem>

#include "collector/names/process_file.h"

namespace ov::collector {
namespace {

constexpr std::size_t largest_python_source = 16 << 20;

void append_utf8(std::string& text, std::uint32_t code_point) {
  // Python keeps each byte of a path that is not UTF-8 as one of these.
  const bool is_raw_byte = code_point >= 0xdc80 && code_point <= 0xdcff;
  if (code_point < 0x80 || is_raw_byte) return text.push_back(static_cast<char>(code_point));
  const int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>(0xff80 >> following | code_point >> 6 * following));
  for (int shift = 6 * (following - 1); shift >= 0; shift -= 6) {
    text.push_back(static_cast<char>(0x80 | (code_point >> shift & 0x3f)));
  }
}

// Removes `size` bytes from `bytes`.
std::string take_text(std::string_view& bytes, std::size_t size, std::size_t width) {
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(taken.size());
  if (width != 1 && width != 2 && width != 4) return std::string(taken);
  std::string text;
  for (std::size_t offset = 0; offset + width <= taken.size(); offset += width) {
    std::uint32_t code_point = 0;
    std::memcpy(&code_point, taken.data() + offset, width);
    append_utf8(text, code_point);
  }
  return text;
}

}  // namespace

FrameNames::FrameNames(const SharedView& view, const ProcessFolder& process)
    : view_(view), process_(process), generated_(process, view.header().pid, view.header().start_unix) {}

std::uint32_t FrameNames::number(profile::NamedFrame frame) {
  const auto [entry, is_new] =
      numbers_.try_emplace({frame.kind, frame.name, frame.file, frame.first_line}, numbers_.size());
  if (is_new) new_.push_back(std::move(frame));
  return entry->second;
}

std::string FrameNames::qualified_name(const profile::NamedFrame& frame) {
  if (!frame.file.starts_with('/')) return frame.name;
  auto scopes = scopes_.find(frame.file);
  if (scopes == scopes_.end()) {
    const std::string source = read_from(open_process_file(process_, frame.file), 0, largest_python_source);
    scopes = scopes_.emplace(frame.file, PythonScopes(source)).first;
  }
  return scopes->second.qualified(frame.name, frame.first_line);
}

// Record 0 stands for all that did not fit in the table.
FrameNames::Decoded FrameNames::decode(std::uint32_t record) {
  const std::string_view table = view_.names();
  std::string_view bytes =
      table.substr(std::min(std::size_t{record} * sampler::NameRecord::unit, table.size()));
  sampler::NameDescription description{};
  if (bytes.size() >= sizeof(sampler::NameRecord)) {
    std::memcpy(&description, bytes.data() + offsetof(sampler::NameRecord, description), sizeof description);
    bytes.remove_prefix(sizeof(sampler::NameRecord));
  }
  if (record == 0 || description.name_bytes == 0 || description.bytes() > bytes.size() ||
      description.kind >= NamedFrameKind::count) {
    return {number({NamedFrameKind::python, "[name not recorded]"}),
            PythonLines(sampler::LineTable::python_3_11, {}, 0)};
  }

  profile::NamedFrame frame{.kind = description.kind, .first_line = description.first_line};
  frame.name = take_text(bytes, description.name_bytes, description.name_width);
  frame.file = take_text(bytes, description.file_bytes, description.file_width);
  // Python puts angle brackets around what is no file, as in <string>.
  if (!frame.file.empty() && !frame.file.starts_with('<')) {
    frame.file =
        (std::filesystem::path(view_.text(view_.header().directory)) / frame.file).lexically_normal();
  }
  const sampler::LineTable format = description.line_table;
  if (format == sampler::LineTable::none) return {number(std::move(frame))};
  if (format < sampler::LineTable::python_3_11) frame.name = qualified_name(frame);
  return {number(std::move(frame)),
          PythonLines(format, std::string(bytes.substr(0, description.line_table_bytes)),
                      description.first_line)};
}

std::optional<FrameNames::Line> FrameNames::at(sampler::CodeLocation location) {
  if (location.kind() != ContextKind::frame && !location.is_named_region()) return std::nullopt;
  if (location.module() == sampler::CodeLocation::no_module) {
    std::optional<profile::NamedLine> named = generated_.at(location.address());
    if (!named) return std::nullopt;
    return Line{number(std::move(named->frame)), named->line};
  }
  if (location.module() != sampler::CodeLocation::named_module) return std::nullopt;

  const auto [record, position] = sampler::NamedPosition::at(location.address());
  auto known = records_.find(record);
  if (known == records_.end()) known = records_.emplace(record, decode(record)).first;
  const Decoded& decoded = known->second;
  return Line{decoded.frame, decoded.lines ? decoded.lines->at(position) : position};
}

}  // namespace ov::collector
